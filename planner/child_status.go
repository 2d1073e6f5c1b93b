package planner

import (
	"cmp"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// passOnWarnings makes a child's new warnings the run's own, but for those that the job gives to every child.
func (r *run) passOnWarnings(label string, before, now messages.Status) {
	for _, text := range now.Warnings[min(len(before.Warnings), len(now.Warnings)):] {
		if !slices.Contains(r.job.Warnings, text) {
			r.warn(label + ": " + text)
		}
	}
}

// sumChildren makes the run's status the sum of its earlier rounds and these children.
// What the run itself is waiting for comes before what they are.
func (r *run) sumChildren(earlier messages.Rounds, waiting string, children []messages.Status) {
	own := &r.record.Status
	own.Tasks, own.TasksDone, own.Progress = earlier.Tasks, earlier.Tasks, 0
	own.Waits, own.Waiting = earlier.Waits, waiting
	counts, altered := engine.Counts(earlier.Counts), earlier.Altered
	for _, s := range children {
		altered = altered.Plus(s.Altered)
		counts = counts.Plus(engine.Counts(s.Counts))
		own.Waits = plusWaits(own.Waits, s.Waits)
		own.Tasks += s.Tasks
		own.TasksDone += s.TasksDone
		own.Progress += s.Progress / float64(len(children))
		own.Waiting = cmp.Or(own.Waiting, s.Waiting)
	}
	own.Altered = altered
	own.Counts, own.Done = messages.Counts(counts), messages.Counts(counts)
}

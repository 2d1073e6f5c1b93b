package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/messages"
)

// failuresNamed is how many parts a run's error names.
const failuresNamed = 20

// partTally sums the statuses of a run's parts into its own.
type partTally struct {
	*run
	parts []job.Part

	noting   sync.Mutex
	statuses []messages.Status
	// made has the tables that were created outside any part's run.
	made *messages.Altered
	// waiting is what the planner's own work on the parts waits for.
	waiting string
}

func (t *partTally) noteMade(step messages.Alteration) {
	t.noting.Lock()
	defer t.noting.Unlock()
	t.made = t.made.Plus(&messages.Altered{Steps: []messages.Alteration{step}})
}

func (t *partTally) noteWaiting(reason string) {
	t.noting.Lock()
	defer t.noting.Unlock()
	t.waiting = reason
}

func (t *partTally) hasSucceeded(i int) bool {
	t.noting.Lock()
	defer t.noting.Unlock()
	return t.statuses[i].State == messages.RunSucceeded
}

func (t *partTally) note(i int, status messages.Status) {
	t.noting.Lock()
	defer t.noting.Unlock()
	t.passOnWarnings(t.parts[i].Label(), t.statuses[i], status)
	t.statuses[i] = status
}

func (t *partTally) sum() {
	t.noting.Lock()
	defer t.noting.Unlock()
	t.sumChildren(messages.Rounds{}, t.waiting, t.statuses)
	own := &t.record.Status
	own.PartsDone = 0
	complete := make([]byte, (len(t.statuses)+7)/8)
	for i, s := range t.statuses {
		own.Advanced = own.Advanced || s.Advanced
		own.Delivery = cmp.Or(own.Delivery, s.Delivery)
		if s.State == messages.RunSucceeded {
			own.PartsDone++
			complete[i/8] |= 1 << (i % 8)
		}
	}
	t.record.CompleteParts = complete
}

// report keeps the run's status up to date until stop.
func (t *partTally) report(ctx context.Context) (stop func()) {
	reporting, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for saved := time.Now(); wait.Pause(reporting, statusEvery); {
			t.sum()
			if time.Since(saved) > sweepEvery {
				saved = time.Now()
				_ = t.save(ctx) // If the claim is lost, the save that ends the run says so.
			} else {
				t.publish()
			}
		}
	})
	return func() {
		cancel()
		reporter.Wait()
		t.sum()
		// Only now, since each table's fence reads the whole record.
		t.record.Altered = t.made.Plus(t.record.Altered)
	}
}

// noneWentOn reports whether the run was resumed, and each of its unfinished parts refused that.
func (t *partTally) noneWentOn() bool {
	earlier := t.record.Earlier
	wentOn := func(s messages.Status) bool { return s.State != messages.RunSucceeded && s.Refusal == "" }
	return earlier != nil && earlier.PartsDone == t.record.PartsDone && !slices.ContainsFunc(t.statuses, wentOn)
}

func (t *partTally) failure() error {
	var lines []string
	for i, s := range t.statuses {
		if s.State != messages.RunSucceeded {
			reason := strings.ReplaceAll(cmp.Or(s.Refusal, s.Error), "\n", "\n  ")
			label := t.parts[i].Label()
			if s.ID != "" {
				label += " (run " + s.ID + ")"
			}
			lines = append(lines, fmt.Sprintf("%s: %.1500s", label, reason))
		}
	}
	if lines == nil {
		return nil
	}
	named := strings.Join(lines[:min(len(lines), failuresNamed)], "\n  ")
	return fmt.Errorf("%d of %d tables did not succeed\n  %s", len(lines), len(t.parts), named)
}

package messages

import (
	"fmt"
	"time"
)

// StreamStatus is how a stream of changes stood when it was last measured.
type StreamStatus struct {
	// Position is where the next change starts, in the source's words. It is empty until the stream has begun.
	Position string `json:"position"`
	// Tables counts those that follow the log, and Stale those that wait to be loaded.
	Tables int `json:"tables"`
	Stale  int `json:"stale"`
	// LagSeconds is how long ago the source was as the target is, and LagBytes the log that is yet to be read.
	LagSeconds float64 `json:"lagSeconds"`
	LagBytes   int64   `json:"lagBytes"`
	// RetainedBytes is the log that the source keeps only for this stream.
	RetainedBytes int64 `json:"retainedBytes"`
	// Late says that the lag is past the job's schedule.deadline.
	Late bool `json:"late,omitempty"`
	// Committed is the source's time at the position.
	Committed time.Time `json:"committed,omitzero"`
	Measured  time.Time `json:"measured,omitzero"`
	// Trouble, if set, is why a later measuring failed. The bytes are then still those of Measured.
	Trouble string `json:"trouble,omitempty"`
}

// Lag is LagSeconds, rounded for people.
func (s StreamStatus) Lag() time.Duration {
	return time.Duration(s.LagSeconds * float64(time.Second)).Round(100 * time.Millisecond)
}

// At gives the lag at a later time. A run that follows the stream may have come further meanwhile, so the lag grows
// only once nothing has measured it for a while.
func (s StreamStatus) At(now time.Time) StreamStatus {
	const fresh = 10 * time.Second
	if s.Position != "" && !s.Committed.IsZero() && now.Sub(s.Measured) > fresh {
		s.LagSeconds = now.Sub(s.Committed).Round(time.Millisecond).Seconds()
	}
	return s
}

// Rounds is where the run of a stream stands among its children, which are numbered as they start.
type Rounds struct {
	// Those before First are removed, and those before Open are over and counted. Next has not been started.
	First int `json:"first"`
	Open  int `json:"open"`
	Next  int `json:"next"`
	// The rest sums those before Open.
	Counts  Counts   `json:"counts"`
	Waits   Waits    `json:"waits"`
	Tasks   int      `json:"tasks"`
	Altered *Altered `json:"altered,omitempty"`
}

// Kept lists the ids that the children of a run may have.
func (r Rounds) Kept(run string) (ids []string) {
	for n := r.First; n < r.Next; n++ {
		ids = append(ids, ChildID(run, StreamChild, n))
	}
	return ids
}

// describeStream stands in for the account of a run's rows, since a stream's position says what stayed.
func (s Status) describeStream() []string {
	if s.Stream.Position == "" {
		return []string{"The stream has not begun."}
	}
	lines := []string{fmt.Sprintf("The target has every change up to %s in %s.",
		s.Stream.Position, Plural(int64(s.Stream.Tables), "table"))}
	if s.Stream.Stale > 0 {
		lines = append(lines, fmt.Sprintf("The next run loads %s.", Plural(int64(s.Stream.Stale), "table")))
	}
	return append(lines, "Running the job again goes on from there. If it is not to run again, "+
		"`dray changes drop` frees the log that the source keeps for it.")
}

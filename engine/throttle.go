package engine

import (
	"context"
	"time"
)

// throttleStep is how much of a limited task's time one batch may stand for,
// and how much unused time it may make up for in a burst.
const throttleStep = 100 * time.Millisecond

// throttle holds a task to its speed limits.
type throttle struct {
	limits Limits
	due    time.Time
}

func newThrottle(limits Limits) *throttle { return &throttle{limits: limits, due: time.Now()} }

// batchBounds shrinks batches so that a slow task flows rather than jumps.
func (t *throttle) batchBounds() (rows, bytes int) {
	bound := func(most int, perSecond float64) int {
		if perSecond <= 0 {
			return most
		}
		return max(1, int(min(float64(most), perSecond*throttleStep.Seconds())))
	}
	return bound(maxBatchRows, t.limits.RowsPerSecond), bound(maxBatchBytes, t.limits.BytesPerSecond)
}

// wait blocks until the limits allow this much more.
func (t *throttle) wait(ctx context.Context, rows, bytes int) error {
	cost := 0.0
	if t.limits.RowsPerSecond > 0 {
		cost = float64(rows) / t.limits.RowsPerSecond
	}
	if t.limits.BytesPerSecond > 0 {
		cost = max(cost, float64(bytes)/t.limits.BytesPerSecond)
	}
	if cost == 0 {
		return nil
	}
	if earliest := time.Now().Add(-throttleStep); t.due.Before(earliest) {
		t.due = earliest
	}
	t.due = t.due.Add(time.Duration(cost * float64(time.Second)))
	select {
	case <-time.After(time.Until(t.due)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

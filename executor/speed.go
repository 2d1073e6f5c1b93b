package executor

import (
	"context"
	"time"

	"github.com/dray-sync/dray/messages"
)

// askAgain is how long a task keeps to its own share of the speed once its planner has not answered.
const askAgain = 2 * time.Second

// askPlanner makes an [engine.Limits.Ask].
func (a *attempt) askPlanner() func(context.Context, int, int) (time.Duration, bool) {
	var silentUntil time.Time
	return func(ctx context.Context, rows, bytes int) (time.Duration, bool) {
		if time.Now().Before(silentUntil) {
			return 0, false
		}
		wait, err := a.bus.Spend(ctx, a.runID, messages.Spend{Rows: rows, Bytes: bytes})
		if err != nil {
			silentUntil = time.Now().Add(askAgain)
		}
		return wait, err == nil
	}
}

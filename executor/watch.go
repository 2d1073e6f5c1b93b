package executor

import (
	"context"
	"fmt"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

const (
	reportEvery = 250 * time.Millisecond
	// stopPatience is how long a task that was told to stop may take to do so.
	stopPatience = 10 * time.Second
)

// watch runs the task, reports its progress, and ends it if it makes none.
func (a *attempt) watch(ctx context.Context, stallTimeout time.Duration) (engine.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	type result struct {
		outcome engine.Outcome
		err     error
	}
	done := make(chan result, 1)
	go func() {
		outcome, err := a.task.Run(ctx)
		done <- result{outcome, err}
	}()
	reports := time.NewTicker(reportEvery)
	defer reports.Stop()
	// wanted is the last report before the task was told to stop.
	last, moved, wanted := a.task.Progress(), time.Now(), time.Now()
	for {
		select {
		case r := <-done:
			if r.err != nil && ctx.Err() != nil {
				r.err = context.Cause(ctx)
			}
			return r.outcome, r.err
		case <-reports.C:
		}
		a.publish(messages.TaskRunning)
		switch now := a.task.Progress(); {
		case ctx.Err() != nil && time.Since(wanted) > stopPatience:
			// A call into a dead mount cannot be interrupted. The fence keeps it from doing harm if it returns.
			a.log.Warn("the task does not stop, and is left behind")
			return engine.Outcome{}, context.Cause(ctx)
		case ctx.Err() != nil:
			continue
		case now != last:
			last, moved = now, time.Now()
		case time.Since(moved) > stallTimeout:
			stop(fmt.Errorf("no row has moved for %s: look for a lock or a dead connection, or raise setting.stallTimeout", stallTimeout))
		}
		wanted = time.Now()
	}
}

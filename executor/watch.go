package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/pending"
	"github.com/dray-sync/dray/messages"
)

const (
	reportEvery = 250 * time.Millisecond
	// stopPatience is how long a task that was told to stop may take to do so.
	stopPatience = 10 * time.Second
)

// watch runs the task, reports its progress or what it waits for, and ends it if it makes none.
func (a *attempt) watch(ctx context.Context, stallTimeout time.Duration) (engine.Outcome, error) {
	var timeout time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	sides := new(pending.Sides)
	ctx, waits := pending.Start(pending.WithSides(ctx, sides), stallTimeout, timeout)
	defer waits.Close()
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
	// wanted is the last report before the task was told to stop, and where says what it was doing then.
	last, moved, wanted := a.task.Progress(), time.Now(), time.Now()
	var where string
	for {
		select {
		case r := <-done:
			if r.err != nil && ctx.Err() != nil {
				r.err = whyStopped(ctx, where)
			}
			return r.outcome, r.err
		case <-reports.C:
		}
		if ctx.Err() != nil {
			if time.Since(wanted) > stopPatience {
				// A call into a dead mount cannot be interrupted. The fence keeps it from doing harm if it returns.
				a.log.Warn("the task does not stop, and is left behind")
				return engine.Outcome{}, whyStopped(ctx, where)
			}
			a.publish(messages.TaskRunning, "")
			continue
		}
		if now := a.task.Progress(); now != last || sides.Throttled.Load() && !sides.Writing.Load() {
			last, moved = now, time.Now()
		}
		wanted = time.Now()
		var waiting string
		where, waiting = whereabouts(waits, sides, time.Since(moved))
		a.publish(messages.TaskRunning, waiting)
		if time.Since(moved) > stallTimeout {
			stop(fmt.Errorf("no row has moved for %s while %s: look for a lock or a dead connection, "+
				"or raise setting.stallTimeout", stallTimeout, where))
		}
	}
}

// whereabouts says what a task is doing, and also gives that as waiting if it has stood still for long.
func whereabouts(waits *pending.Watch, sides *pending.Sides, still time.Duration) (where, waiting string) {
	told := waits.Stillness(still)
	if told == 0 {
		return sides.Doing(), ""
	}
	wait := waits.Check()
	where = pending.Join(sides.Doing(), wait.String())
	if wait.Doing() != "" {
		where = pending.Join(wait.Doing(), wait.String())
	}
	switch {
	case wait.Long:
		return where, where
	case wait.For > 0:
		return where, "" // The server is being asked.
	}
	return where, fmt.Sprintf("%s: no row has moved for %s", sides.Doing(), told)
}

func whyStopped(ctx context.Context, where string) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && where != "" {
		return fmt.Errorf("%w. It was %s", context.Cause(ctx), where)
	}
	return context.Cause(ctx)
}

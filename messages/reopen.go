package messages

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Reopen hands a run back to the planners, to do what it has left. It waits
// until no planner holds the run, and leaves one that succeeded as it is.
func (b *Bus) Reopen(ctx context.Context, id string) error {
	// The planner that ended the run may still be closing it.
	held, err := b.waitFor(ctx, runKey(id))
	if err != nil {
		return err
	}
	run, err := b.Run(ctx, id)
	if err == nil && run.State != RunSucceeded {
		err = b.reopen(ctx, run)
	}
	if held.release(); err != nil {
		return err
	}
	return b.enqueueRun(ctx, run.Group, id)
}

func (b *Bus) reopen(ctx context.Context, seen Run) error {
	switch {
	case seen.Expired:
		return fmt.Errorf("run %s is past its retention: run the job again", seen.ID)
	case seen.State.Final() && !seen.Touched && seen.Firing == (Blob{}):
		return fmt.Errorf("run %s changed nothing, so it has nothing to resume: run the job again", seen.ID)
	}
	if err := errors.Join(b.state.purge(ctx, cancelKey(seen.ID)), create(ctx, b.state, openPrefix(seen.Group)+seen.ID, Ticket{Run: seen.ID})); err != nil {
		return err
	}
	_, err := update(ctx, b.state, runKey(seen.ID), func(run *Run) error {
		*run = seen
		switch run.Ending {
		case RunSucceeded:
			run.State = RunHooks
		case RunFailed, RunCancelled:
			if !run.State.Final() && run.State != RunHooks {
				run.Unsettled = "the run was killed while it ended"
			}
			run.State, run.Resuming, run.Ending = RunRunning, run.Ending, ""
		default:
			if run.Resuming == "" {
				run.Resuming = run.State
			}
		}
		run.Told = false
		run.Error, run.Waiting, run.Ended, run.Resumes, run.Term = "", "", time.Time{}, seen.Resumes+1, seen.Term+1
		return nil
	})
	return err
}

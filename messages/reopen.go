package messages

import (
	"context"
	"fmt"
	"time"

	"github.com/dray-sync/dray/internal/life"
)

// Reopen hands a run back to the planners, to do what it has left. It waits
// until no planner holds the run, and leaves one that succeeded as it is.
func (b *Bus) Reopen(ctx context.Context, id string) error {
	if err := refuseChild(id, "resume"); err != nil {
		return err
	}
	// The planner that ended the run may still be closing it.
	held, err := b.waitFor(ctx, runKey(id))
	if err != nil {
		return err
	}
	run, err := b.Run(ctx, id)
	if err == nil && run.State != RunSucceeded {
		err = b.reopen(ctx, run)
	}
	held.release()
	if err != nil {
		return err
	}
	return b.enqueueRun(ctx, run.lane(), id)
}

// WhyNotResume is nil if the run has something left to do.
func (r Run) WhyNotResume() error {
	switch {
	case r.IsChild():
		return refuseChild(r.ID, "resume")
	case r.State == RunSucceeded:
		return fmt.Errorf("run %s has succeeded, so it has nothing to resume", r.ID)
	case r.Restored:
		return fmt.Errorf("run %s comes from a backup, and the old fleet may have gone on with it: "+
			"run the job again", r.ID)
	case r.Expired:
		return fmt.Errorf("run %s is past its retention: run the job again", r.ID)
	case r.State.Final() && !r.Touched && !r.isFired():
		return fmt.Errorf("run %s changed nothing, so it has nothing to resume: run the job again", r.ID)
	// Of many tables, some may be able to go on.
	case r.State.Final() && r.Parts == 0 && r.Remains != nil && r.Remains.Obstacle != "":
		return fmt.Errorf("run %s cannot be resumed: %s", r.ID, r.Remains.Obstacle)
	}
	return nil
}

func (b *Bus) reopen(ctx context.Context, seen Run) error {
	if err := seen.WhyNotResume(); err != nil {
		return err
	}
	if err := b.state.purge(ctx, cancelKey(seen.ID)); err != nil {
		return err
	}
	if err := b.noteOpen(ctx, seen); err != nil {
		return err
	}
	_, err := update(ctx, b.state, runKey(seen.ID), func(run *Run) error {
		*run = seen
		run.Reopen()
		run.Term++
		return nil
	})
	return err
}

// Reopen makes the record that of a run which is to go on.
func (r *Run) Reopen() { *r, _ = r.Next(life.Event{Kind: life.Reopened, Time: time.Now()}) }

package planner

import (
	"context"
	"errors"
	"fmt"

	"github.com/dray-sync/dray/messages"
)

// WrotePrefix starts the shelf's keys that name the latest run of each footprint.
const WrotePrefix = "wrote."

// ResumeRefusal starts the error of a run that was reopened in vain.
const ResumeRefusal = "the run cannot be resumed"

// claimTarget notes that this run is the latest to write what it writes.
func (r *run) claimTarget(ctx context.Context) error {
	r.record.Footprint = r.job.Footprint(r.plan)
	return r.retry(ctx, func() error {
		return r.config.Shelf.Change(ctx, WrotePrefix+r.record.Footprint, func(string) string { return r.record.ID })
	})
}

// resume readies a reopened run to go on, or refuses. Every step may be repeated.
func (r *run) resume(ctx context.Context) error {
	if r.record.Touched && !r.record.Committed {
		err := r.restart(ctx)
		if v, ok := errors.AsType[verdict](err); ok {
			return verdict{fmt.Errorf("%s: %w", ResumeRefusal, v)}
		} else if err != nil {
			return err
		}
	}
	if r.tasks != nil && r.job.Verifying() {
		if err := r.resetTasks(ctx, true); err != nil {
			return err
		}
	}
	r.log.Info("run resumed", "tasksDone", r.record.TasksDone, "tasks", r.record.Tasks)
	r.record.Resuming, r.record.Kept, r.record.TasksKept = "", nil, 0
	return r.save(ctx)
}

// restart checks that a run which has touched its target may go on, and readies its tasks.
func (r *run) restart(ctx context.Context) error {
	var latest string
	err := r.retry(ctx, func() (err error) {
		latest, err = r.config.Shelf.Get(ctx, WrotePrefix+r.job.Footprint(r.plan))
		return err
	})
	if err != nil {
		return err
	}
	if latest != "" && latest != r.record.ID {
		return verdict{fmt.Errorf("a later run of the job, %s, has written to its target", latest)}
	}
	if err := r.resetTasks(ctx, false); err != nil {
		return err
	}
	if r.record.Unsettled != "" {
		if err := r.countKept(ctx); err != nil {
			return err
		}
		if r.record.Unsettled != "" {
			return verdict{errors.New(r.record.Unsettled)}
		}
	}
	// Settling has dropped what was only staged, so those tasks are to do again.
	fromScratch := r.record.Resuming.Final() && r.record.TasksKept == 0
	if fromScratch || len(r.tasks.done) < r.plan.Tasks {
		if err := r.checkSource(ctx); err != nil {
			return err
		}
	}
	if fromScratch {
		if err := r.resetTasks(ctx, true); err != nil {
			return err
		}
		r.record.Prepared = false
	}
	r.tasks.tally()
	return r.claimTarget(ctx)
}

func (r *run) checkSource(ctx context.Context) error {
	env, err := r.job.Env(r.host(), r.plan)
	if err != nil {
		return verdict{err}
	}
	return r.retry(ctx, func() error { return r.job.CheckSource(ctx, env, r.plan) })
}

// resetTasks gives the tasks that have not succeeded, or all, their attempts back.
func (r *run) resetTasks(ctx context.Context, all bool) error {
	var reviseErr error
	err := r.bus.EachTask(ctx, r.record.ID, func(task messages.Task) bool {
		if all || task.State != messages.TaskSucceeded {
			_, reviseErr = r.bus.ReviseTask(ctx, r.record.ID, task, func(t *messages.Task) {
				t.State, t.Fault, t.Error, t.Failures, t.Abandonments = messages.TaskStopped, messages.FaultReset, "", 0, 0
				// It goes beside others again, so a deadlock must not count against it.
				t.Alone = false
				// Otherwise the dirty rows stay, since the task may have committed unheard.
				if all {
					t.Dirty, t.Receipt = nil, nil
				}
			})
		}
		return reviseErr == nil
	})
	if err := errors.Join(err, reviseErr); err != nil {
		return err
	}
	r.tasks = newDispatcher(r, r.plan)
	return r.tasks.adopt(ctx)
}

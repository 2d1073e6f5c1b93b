package planner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// keptLabels is how many of the tasks whose rows stayed a run's status names.
const keptLabels = 20

// decideEnding stores why the run must end, so that a successor ends it too.
func (r *run) decideEnding(ctx context.Context, cause error) error {
	if r.record.State.Final() || r.record.Ending != "" {
		return nil
	}
	r.record.Ending, r.record.Error = messages.RunFailed, fmt.Sprintf("%.*v", maxErrorBytes, cause)
	r.record.Resuming, r.record.Waiting = "", ""
	if errors.Is(cause, errCancelled) {
		r.record.Ending = messages.RunCancelled
	}
	return r.save(ctx)
}

// settle stops a failed or cancelled run's tasks, and finds out which rows stay.
func (r *run) settle(ctx context.Context) error {
	switch {
	case r.record.Committed:
		r.record.TasksKept = r.record.Tasks
	case r.tasks != nil && r.job.Verifying():
		counts := r.record.Counts
		if err := r.tasks.stop(ctx); err != nil {
			return err
		}
		r.record.Counts = counts
	case !r.record.Touched || r.record.PartList != (messages.Blob{}):
	case r.tasks == nil:
		r.record.Unsettled = "this planner cannot load the run"
	default:
		if err := r.tasks.stop(ctx); err != nil {
			return err
		}
		if err := r.countKept(ctx); err != nil {
			return err
		}
	}
	if r.record.TasksKept == 0 && r.record.Unsettled == "" {
		if err := r.letGoMarks(ctx, false); err != nil {
			return err
		}
	}
	if err := r.bus.LeaveSources(ctx, r.record.ID); err != nil {
		return err
	}
	return r.conclude(ctx, r.record.Ending)
}

// countKept asks the writer which tasks' rows stayed. If it cannot tell, the run is left Unsettled.
func (r *run) countKept(ctx context.Context) error {
	r.record.Unsettled = ""
	kept := map[int]engine.Counts{}
	for index, outcome := range r.tasks.done {
		kept[index] = outcome.Counts
	}
	err := r.callWriter(ctx, func(c engine.Committer, ctx context.Context, env *engine.Env, run *engine.Run) error {
		found, err := c.Settle(ctx, env, run)
		if err == nil {
			kept = found
		}
		return err
	})
	if v, ok := errors.AsType[verdict](err); ok {
		r.record.Unsettled = fmt.Sprintf("%.*v", maxTextLength, v)
	} else if err != nil {
		return err
	}
	// The target may know of a commit that its executor never got to report.
	total := r.tasks.countsExcept(kept)
	total.Written = 0
	r.record.Kept, r.record.TasksKept = nil, len(kept)
	for _, index := range slices.Sorted(maps.Keys(kept)) {
		total = total.Plus(kept[index])
		if len(r.record.Kept) < keptLabels {
			r.record.Kept = append(r.record.Kept, fmt.Sprintf("%.200s", r.plan.Source.Splits[index].Label))
		}
	}
	r.record.Counts = messages.Counts(total)
	return nil
}

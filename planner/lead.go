package planner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dray-sync/dray/internal/life"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/messages"
)

// verdict marks an error as the run's own, which ends it. Any other error is
// trouble with NATS or the lease, and leaves the run to the next planner.
type verdict struct{ error }

func (v verdict) Unwrap() error { return v.error }

var (
	errCancelled  = errors.New("cancelled on request")
	errNothingNew = errors.New("there is nothing new to read")
)

// endPatience is how long a planner that is told to stop waits to hear that a run's end is stored.
const endPatience = 2 * time.Second

// lead takes the run from wherever it stands to its end, for as long as this planner holds it.
// [messages.Run.Next] decides each step.
func (r *run) lead(ctx context.Context) error {
	held, letGo := context.WithCancel(r.claim.Context())
	defer letGo()
	defer context.AfterFunc(ctx, letGo)()
	defer r.releaseSnapshot()

	action, err := r.happen(held, life.Event{Kind: life.Taken})
	for err == nil && action != life.Stop {
		action, err = r.step(held, action)
	}
	return err
}

// step does one action, stores what came of it, and returns the next action.
func (r *run) step(ctx context.Context, action life.Action) (life.Action, error) {
	usual, err := r.do(ctx, action)
	switch {
	case ctx.Err() != nil && !r.record.State.Final():
		return "", context.Cause(ctx)
	case err == nil:
		return r.happen(ctx, life.Event{Kind: usual})
	case errors.Is(err, errNothingNew):
		return r.happen(ctx, life.Event{Kind: life.FoundNothing})
	case errors.Is(err, errCancelled):
		return r.happen(ctx, life.Failure(life.Cancelled, err))
	case errors.As(err, new(failedHook)):
		return r.happen(ctx, life.Failure(life.HookFailed, err))
	case errors.As(err, new(verdict)):
		return r.happen(ctx, life.Failure(life.Failed, err))
	}
	return "", err
}

// do also returns the event that has happened if there is no error.
func (r *run) do(ctx context.Context, action life.Action) (life.Kind, error) {
	switch action {
	case life.Load:
		return life.Loaded, r.load(ctx)
	case life.Rejoin:
		return life.Rejoined, r.untilCancelled(ctx, r.rejoin)
	case life.Resume:
		return life.Resumed, r.resumeInSnapshot(ctx)
	case life.Plan:
		return life.Planned, r.planInSnapshot(ctx)
	case life.Prepare:
		return life.Prepared, r.inSnapshot(ctx, r.strategy.prepare)
	case life.Transfer:
		return life.Transferred, r.inSnapshot(ctx, r.strategy.transfer)
	case life.Commit:
		return life.Committed, r.commitInSnapshot(ctx)
	case life.Settle:
		defer r.releaseSnapshot()
		return life.Settled, r.settle(ctx)
	case life.CallHooks:
		return life.HooksCalled, r.callHooks(ctx)
	case life.Tell:
		return life.Told, r.queueSequel(ctx)
	case life.Retire:
		return life.Retired, r.config.scheduler.Retire(ctx, r.record)
	case life.Close:
		return life.Closed, r.close(ctx)
	}
	return "", fmt.Errorf("the planner does not know the action %q", action)
}

// happen applies an event to the record and stores it. If storing fails, the record stays as it was.
func (r *run) happen(ctx context.Context, e life.Event) (life.Action, error) {
	e.Time, e.Hooks = time.Now(), r.hasHooks()
	before := r.record
	after, action := before.Next(e)
	if !e.Kind.Stored() {
		return action, nil
	}
	ends := after.State.Final() && !before.State.Final() && after.Refusal == ""
	if ends {
		r.log.Info("run ended", "job", after.Job, "state", after.State, "written", after.Counts.Written, "error",
			after.Error)
	} else if after.Refusal != "" && before.Refusal == "" {
		r.log.Info("resuming refused", "error", e.Error)
	}
	if ends {
		// A follower that reads the end may stop this planner before it has its answer, and it has yet to tidy up.
		var stop func()
		ctx, stop = wait.Outlive(ctx, endPatience)
		defer stop()
	}
	r.record = after
	err := r.save(ctx)
	if err != nil {
		r.record = before
	} else if ends && !after.IsChild() && !r.isLateAlert() {
		r.config.metrics.ended.WithLabelValues(after.Group, string(after.State)).Inc()
	}
	return action, err
}

// mark stores an event in the middle of an action, which goes on.
func (r *run) mark(ctx context.Context, kind life.Kind) error {
	_, err := r.happen(ctx, life.Event{Kind: kind})
	return err
}

func (r *run) rejoin(ctx context.Context) error {
	defer r.waitFor("")
	waiting := func() { r.storeWaiting(ctx, "waiting for the job's other runs to end") }
	return r.config.scheduler.Rejoin(ctx, r.record, waiting)
}

func (r *run) queueSequel(ctx context.Context) error {
	if r.record.State != messages.RunSucceeded || r.job == nil {
		return nil
	}
	return r.config.scheduler.QueueSequel(ctx, r.record, r.job)
}

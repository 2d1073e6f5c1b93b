package planner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// discardTimeout bounds the wait for one old run's target.
const discardTimeout = 5 * time.Minute

// expire discards the group's runs that are past the retention, until ctx ends.
func (p *Planner) expire(ctx context.Context, group string) {
	retention := p.config.Retention
	for wait := sweepEvery; pause(ctx, wait); wait = min(retention/4, time.Hour) {
		limit := time.Now().Add(-retention)
		ids, err := p.config.Bus.EndedBefore(ctx, group, limit)
		for _, id := range ids {
			patience, cancel := context.WithTimeout(ctx, discardTimeout)
			err = errors.Join(err, discard(patience, &p.config, id, limit))
			cancel()
		}
		err = errors.Join(err, p.config.Bus.ForgetUnsubmitted(ctx, limit.Add(-time.Minute)), p.config.Bus.ForgetFirings(ctx, limit.Add(-time.Hour)))
		if err != nil && ctx.Err() == nil {
			p.config.Log.Warn("cannot clean up after old runs", "error", err)
		}
	}
}

// Discard removes a run that no planner leads, with its ledger rows and staged files. It calls no hook.
func Discard(ctx context.Context, config Config, id string) error {
	return discard(ctx, config.withDefaults(), id, time.Time{})
}

// discard leaves a run alone unless it ended before the limit, if there is one.
func discard(ctx context.Context, config *Config, id string, limit time.Time) error {
	claim, record, err := config.Bus.ClaimRun(ctx, id)
	if errors.Is(err, messages.ErrTaken) {
		return nil
	} else if err != nil {
		return err
	}
	defer claim.Release()
	if !limit.IsZero() && (!record.State.Final() || record.Ended.After(limit)) {
		return nil
	}
	r := &run{config: config, bus: config.Bus, claim: claim, record: record, log: config.Log.With("run", id)}
	// From here on it cannot be resumed, so its ledger rows may go.
	r.record.Expired = true
	if err := r.save(ctx); err != nil {
		return err
	}
	err = r.clearTarget(ctx)
	for _, child := range record.Children() {
		err = errors.Join(err, discard(ctx, config, child, time.Time{}))
	}
	if err != nil {
		// A target that is gone for good must not keep the run for ever.
		if limit.IsZero() || record.Ended.After(limit.Add(-config.Retention)) {
			return fmt.Errorf("run %s: %w", id, err)
		}
		config.Log.Warn("gave up clearing an old run's ledger rows and staged files", "run", id, "error", err)
	}
	err = config.Shelf.Change(ctx, WrotePrefix+record.Footprint, func(latest string) string {
		if latest == id {
			return ""
		}
		return latest
	})
	if err != nil && record.Footprint != "" {
		return err
	}
	return config.Bus.ForgetRun(ctx, record)
}

func (r *run) clearTarget(ctx context.Context) error {
	if !r.record.Touched {
		return nil
	}
	if err := r.load(ctx); err != nil || r.tasks == nil {
		return err
	}
	if r.record.Unsettled != "" || r.record.Ending == "" && !r.record.State.Final() {
		err := r.callWriter(ctx, func(c engine.Committer, ctx context.Context, env *engine.Env, run *engine.Run) error {
			_, err := c.Settle(ctx, env, run)
			return err
		})
		if err != nil {
			return err
		}
	}
	return r.release(ctx)
}

// release drops the run's bookkeeping in the target.
func (r *run) release(ctx context.Context) error {
	return r.callWriter(ctx, func(c engine.Committer, ctx context.Context, env *engine.Env, run *engine.Run) error {
		run.Fence, run.Abandoned = nil, !r.record.State.Committed() && !r.record.Committed
		return c.Release(ctx, env, run)
	})
}

// close tidies up after a run that is over.
func (r *run) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	keepJob := (r.record.Touched || r.isFired() || r.record.IsChild()) && r.record.State != messages.RunSucceeded
	if r.record.State.Committed() && r.record.Touched && r.tasks != nil {
		patience, cancel := context.WithTimeout(ctx, closeTimeout/2)
		defer cancel()
		if err := r.release(patience); err != nil {
			r.log.Warn("the run succeeded, but its bookkeeping stays in the target until the retention is over", "error", err)
			keepJob = true
		}
	}
	return r.bus.CloseRun(ctx, r.record, keepJob)
}

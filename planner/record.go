package planner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dray-sync/dray/messages"
)

func (r *run) warn(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text = fmt.Sprintf("%.*s", maxTextLength/4, text)
	if len(r.record.Warnings) < maxWarnings && !slices.Contains(r.record.Warnings, text) {
		r.record.Warnings = append(r.record.Warnings, text)
	}
}

func (r *run) waitFor(reason string) {
	if reason != "" && reason != r.record.Waiting {
		r.log.Info(reason)
	}
	r.record.Waiting = reason
	r.publish()
}

func (r *run) publish() {
	r.mu.Lock()
	status := r.record.Status
	r.mu.Unlock()
	if r.bus.PublishStatus(status); r.observe != nil {
		r.observe(status)
	}
}

// save stores the record, if this planner still leads the run.
func (r *run) save(ctx context.Context) error {
	r.mu.Lock()
	r.record.TakeSample(time.Now())
	err := r.claim.Update(ctx, func(stored *messages.Run) { *stored = r.record })
	if r.mu.Unlock(); err == nil {
		r.publish()
	}
	return err
}

func (r *run) end(ctx context.Context, state messages.RunState) error {
	before := r.record.State
	r.log.Info("run ended", "job", r.record.Job, "state", state, "written", r.record.Counts.Written, "error", r.record.Error)
	r.record.State, r.record.Ended, r.record.Waiting = state, time.Now(), ""
	err := r.save(ctx)
	if err != nil {
		r.record.State = before
	} else if !r.record.IsChild() {
		r.config.metrics.ended.WithLabelValues(r.record.Group, string(state)).Inc()
	}
	return err
}

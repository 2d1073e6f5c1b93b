package planner

import (
	"context"
	"errors"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// leadChild takes a child to its end, from wherever it stands. One that failed before this run was resumed goes on.
func (r *run) leadChild(ctx context.Context, id, name string, s job.Submission, observe func(messages.Status)) (messages.Run, error) {
	isOver := func(child messages.Run) bool {
		return child.State == messages.RunSucceeded || child.State.Final() && child.Round == r.record.Resumes
	}
	record, err := r.bus.Run(ctx, id)
	if errors.Is(err, messages.ErrNotFound) {
		record = messages.Run{
			Status: messages.Status{ID: id, Job: name, State: messages.RunQueued, Submitted: time.Now()},
			Group:  r.record.Group, Cause: r.record.Cause, Round: r.record.Resumes,
		}
		if record.Submission, err = messages.PutBlob(ctx, r.bus, id, s); err == nil {
			err = r.bus.CreateChild(ctx, record)
		}
	}
	if err != nil || isOver(record) {
		return record, err
	}
	claim, record, err := r.bus.ClaimRun(ctx, id)
	for errors.Is(err, messages.ErrTaken) && pause(ctx, probeEvery) { // The last planner's lease has yet to run out.
		claim, record, err = r.bus.ClaimRun(ctx, id)
	}
	if err != nil {
		return record, err
	}
	defer claim.Release()
	child := newRun(r.config, claim, record)
	child.share, child.observe = r.share, observe
	if record.Round < r.record.Resumes && record.State != messages.RunSucceeded {
		child.record.Round = r.record.Resumes
		child.record.Reopen()
		if err := child.save(ctx); err != nil {
			return record, err
		}
	}
	err = child.leadWhileHeld(ctx)
	return child.record, err
}

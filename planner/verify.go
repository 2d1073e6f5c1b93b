package planner

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// compare ends a run that verifies. If rows differ, a child reads both sides again to show some.
func (r *run) compare(ctx context.Context) error {
	c, err := r.plan.Compare(r.tasks.done)
	if err != nil {
		return verdict{err}
	}
	if c.Wanted != nil && !r.job.ShowsRows() {
		child, err := r.verifyIn(ctx, messages.SampleChild, job.Verify{Wanted: c.Wanted}, "finding the rows that differ")
		if err != nil {
			return err
		}
		var shown job.Comparison
		if json.Unmarshal(child.Comparison, &shown) == nil { // Or else the difference stands without samples.
			c.Samples = shown.Samples
		}
	}
	r.record.Comparison, _ = json.Marshal(c) // Plain structs always encode.
	r.record.Counts = messages.Counts{Read: c.SourceRows, Dirty: c.Unread, Bytes: r.record.Counts.Bytes}
	if err := c.Err(); err != nil {
		return verdict{err}
	}
	r.record.Progress = 1
	return r.end(ctx, messages.RunSucceeded)
}

// verifyWritten holds a committed run's target against its source.
func (r *run) verifyWritten(ctx context.Context) error {
	r.record.Committed = true
	child, err := r.verifyIn(ctx, messages.VerifyChild, job.Verify{Run: r.record.ID}, "verifying")
	switch r.record.Comparison = child.Comparison; {
	case err != nil || child.State == messages.RunSucceeded:
		return err
	case child.State == messages.RunCancelled:
		return verdict{errCancelled}
	}
	return verdict{fmt.Errorf("the rows were written, but setting.verify failed: %s", child.Error)}
}

func (r *run) verifyIn(ctx context.Context, kind string, v job.Verify, doing string) (messages.Run, error) {
	r.record.Verifies = true
	r.waitFor(doing)
	if err := r.save(ctx); err != nil {
		return messages.Run{}, err
	}
	defer r.waitFor("")
	return r.leadChild(ctx, messages.ChildID(r.record.ID, kind, r.record.Resumes), r.record.Job, r.job.ForVerifying(v), nil)
}

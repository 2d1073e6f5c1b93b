package planner

import (
	"context"
	"errors"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// ErrKeyUsed means that an idempotency key came before with another job.
var ErrKeyUsed = errors.New("this idempotency key was used for another job, or with other variables: give each run a key of its own")

// SubmitOnce submits a run unless one has this key, and returns the id of either.
// The key lasts as long as the run is kept.
func (c Client) SubmitOnce(ctx context.Context, key, name, group string, s job.Submission) (id string, err error) {
	key = messages.KeyOf(key)
	own := messages.Request{Run: messages.NewRunID(), Digest: digestOf(job.Submission{Job: s.Job, Variables: s.Variables}, group)}
	first, err := c.Bus.Reserve(ctx, key, own)
	if err != nil {
		return "", err
	}
	if first.Digest != own.Digest {
		return "", ErrKeyUsed
	}
	// The first submitter may have died before its run was queued.
	run, err := c.Bus.Run(ctx, first.Run)
	if err == nil && run.Term == 0 {
		err = c.Bus.Submit(ctx, run)
	} else if errors.Is(err, messages.ErrNotFound) {
		s.Time = time.Now()
		c.Cause.Time = s.Time
		err = c.submit(ctx, messages.Run{Status: messages.Status{ID: first.Run, Job: name}, Group: group, Cause: c.Cause, Request: key}, s)
	}
	return first.Run, err
}

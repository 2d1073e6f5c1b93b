package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/messages"
)

// Request is a job that a user asks to run or to store.
type Request struct {
	job.Submission
	// Group, if set, takes the place of the job's own.
	Group string
	Cause messages.Cause
	// Key, if set, makes a second submission with the same key start nothing.
	Key string
	// InTurn makes the run wait for those of the stored job that has its name, and the job's firings wait for it.
	InTurn bool
	// EditOf, if set, is the stored job whose name such a run must have.
	EditOf string
}

// GroupOf gives the group in which the request's job runs.
func (r Request) GroupOf(j *job.Job) string { return cmp.Or(r.Group, j.Settings.Group) }

// Load validates a job that is to run as one shard.
func (s *Service) Load(r Request) (*job.Job, error) {
	j, err := s.Loader.Load(r.Submission)
	if err == nil && j.Rules.Shards > 1 && r.Variables[job.ShardVariable] == "" {
		err = fmt.Errorf("the job has %d shards: run them all with `dray jobs put` and `dray jobs trigger`, "+
			"or one with -p -D%s=0", j.Rules.Shards, job.ShardVariable)
	}
	return j, Refuse(BadJob, err)
}

// Submit queues a job as one run. If the job cannot be loaded, its hooks on failure are called.
func (s *Service) Submit(ctx context.Context, r Request) (messages.Run, error) {
	j, err := s.Load(r)
	switch {
	case err != nil:
		return messages.Run{}, s.Reject(ctx, r, err)
	case j.Settings.DryRun:
		err = errors.New("the job has setting.dryRun, so there is nothing to queue: use `dray check`")
	case j.Rules.Streaming:
		err = errors.New("the job has streamingProcess, whose passes need `dray run`, " +
			"or `dray jobs put` and `dray jobs trigger`")
	}
	if err != nil {
		return messages.Run{}, Refuse(BadJob, err)
	}
	id, err := s.Queue(ctx, messages.NewRunID(), j, r)
	if err != nil {
		return messages.Run{}, err
	}
	return s.Run(ctx, id)
}

// Queue queues a run of a loaded job. It returns id, or the id of the run that first came with the request's key.
func (s *Service) Queue(ctx context.Context, id string, j *job.Job, r Request) (queued string, err error) {
	queued = id
	err = s.Bus.Admit(ctx, func(ctx context.Context) (err error) {
		queued, err = s.queue(ctx, id, j, r)
		return err
	})
	return queued, err
}

func (s *Service) queue(ctx context.Context, id string, j *job.Job, r Request) (string, error) {
	run := scheduler.NewRun(id, j.Name, r.GroupOf(j), r.Cause)
	var err error
	if run.InTurn, err = s.takesTurn(ctx, j, r); err != nil {
		return "", err
	}
	if !s.Embedded {
		if run.Former, err = scheduler.ForFormer(ctx, s.Bus, j, run.Group); err != nil {
			return "", err
		}
	}
	if r.Key != "" {
		return scheduler.SubmitOnce(ctx, s.Bus, r.Key, run, r.Submission)
	}
	return id, scheduler.SubmitNow(ctx, s.Bus, run, r.Submission)
}

// Alert makes the run that tells a job's hooks why it could not be loaded. It is nil if no hook wants to know.
func (s *Service) Alert(r Request, cause error) *scheduler.Alert {
	return scheduler.NewAlert(s.Loader, r.Submission, r.Group, cause)
}

// Reject queues the alert of a job that could not be loaded, and returns the error for the user.
func (s *Service) Reject(ctx context.Context, r Request, cause error) error {
	if err := s.Alert(r, cause).Submit(ctx, s.Bus, r.Cause); err != nil {
		cause = fmt.Errorf("%w\nthe hooks on failure may not have been called: %w", cause, err)
	}
	return Refuse(BadJob, cause)
}

// takesTurn reports whether a run must keep apart from those of the stored job whose name it has.
func (s *Service) takesTurn(ctx context.Context, j *job.Job, r Request) (bool, error) {
	if !r.InTurn {
		return false, nil
	}
	if r.EditOf != "" && r.EditOf != j.Name {
		return false, Refuse(BadJob, fmt.Errorf("under the name %s, this run would not wait for those of %s, "+
			"nor start from its watermarks: save it first, or %w", j.Name, r.EditOf, ErrOtherName))
	}
	stored, err := s.Jobs().Get(ctx, j.Name)
	switch {
	case errors.Is(err, scheduler.ErrNoJob):
		return false, nil
	case err == nil && (stored.Rules.Follow || j.Streams() && j.Changes().Follow):
		return false, Refuse(Conflict, fmt.Errorf("the stored job %s and this run would follow one stream: "+
			"save the edit, which the job then follows with", j.Name))
	}
	return err == nil, err
}

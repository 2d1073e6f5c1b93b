package planner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// isFired reports whether this is a stored job's run.
func (r *run) isFired() bool { return r.record.Firing != messages.Blob{} }

// rejoin counts a resumed run among its job's active ones again, once there is room.
func (r *run) rejoin(ctx context.Context) error {
	place, err := messages.GetBlob[membership](ctx, r.bus, r.record.Firing)
	for joined := false; err == nil && !joined; {
		_, err = Jobs{Bus: r.bus}.change(ctx, r.record.Job, func(stored *messages.StoredJob) (bool, error) {
			// Writing even if it is there stops whoever has just seen the run as over from retiring it.
			joined = slices.ContainsFunc(stored.Active, func(active messages.Active) bool { return active.Run == place.Active.Run })
			if !joined && len(stored.Active) < stored.Rules.MaxConcurrent && !clashes(*stored, place.Active.Values) {
				stored.Active, joined = append(stored.Active, place.Active), true
			}
			return joined, nil
		})
		if err == nil && !joined {
			if r.waitFor("waiting for the job's other runs to end"); !pause(ctx, probeEvery) {
				return ctx.Err()
			}
		}
	}
	if r.waitFor(""); errors.Is(err, ErrNoJob) {
		return nil
	}
	return err
}

// tellJob starts what follows a stored job's run that is over. Every step may be repeated.
func (r *run) tellJob(ctx context.Context) error {
	if !r.record.Told {
		if r.record.State == messages.RunSucceeded {
			if err := r.queueSequel(ctx); err != nil && !errors.Is(err, ErrNoJob) {
				return err
			}
		}
		r.record.Told = true
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	if err := (Jobs{Bus: r.bus}).advance(ctx, r.record.Job, time.Time{}); !errors.Is(err, ErrNoJob) {
		return err
	}
	return nil
}

// queueSequel queues another pass, or the jobs that come after, once all shards have succeeded.
func (r *run) queueSequel(ctx context.Context) error {
	place, err := messages.GetBlob[membership](ctx, r.bus, r.record.Firing)
	if err != nil || r.job == nil {
		return err
	}
	foundRows := false
	for _, id := range slices.Backward(place.Active.Runs()) {
		shard, err := r.bus.Run(ctx, id)
		if errors.Is(err, messages.ErrNotFound) || err == nil && shard.State != messages.RunSucceeded {
			return nil
		} else if err != nil {
			return err
		}
		foundRows = foundRows || shard.Advanced
	}
	js, next := Jobs{Bus: r.bus}, place.Firing
	next.Key, next.Concurrency = "after "+place.Active.Run, 0
	next.Cause = messages.Cause{Kind: messages.ByPass, Detail: fmt.Sprintf("%s, run %s", r.record.Job, place.Active.Run), Time: next.Cause.Time}
	if foundRows && r.job.Rules.Streaming {
		stored, err := js.Get(ctx, r.record.Job)
		if err == nil {
			_, err = js.queue(ctx, stored, next)
		}
		return err
	}
	return r.fireFollowers(ctx, next)
}

// fireFollowers starts the jobs that come after this one, with its time and its variables but for secrets.
func (r *run) fireFollowers(ctx context.Context, f messages.Firing) error {
	followers, err := r.config.catalog.after(ctx, r.record.Job)
	if err != nil {
		return err
	}
	f.Cause.Kind, f.Inherited = messages.ByJob, r.job.GivenVariables()
	maps.DeleteFunc(f.Inherited, func(name, _ string) bool { return name == job.ShardVariable || name == "HADOOP_USER_NAME" })
	public := r.job.PublicVariables()
	maps.DeleteFunc(f.Variables, func(name, _ string) bool {
		_, isPublic := public[name]
		return !isPublic
	})
	for _, name := range followers {
		if _, err := (Jobs{Bus: r.bus}).Fire(ctx, name, f); err != nil && !errors.Is(err, ErrNoJob) {
			return err
		}
	}
	return nil
}

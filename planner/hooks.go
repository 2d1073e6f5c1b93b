package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

const (
	// servicePatience is how long a call may wait before the run says what for.
	servicePatience = 2 * time.Second
	// longestOutage bounds what a server may ask for with Retry-After.
	longestOutage = time.Hour
)

// failedHook is the error of a hook that will not be tried again.
type failedHook struct {
	index int
	error
}

func isFor(outcome messages.RunState) func(job.Hook) bool {
	return func(h job.Hook) bool { return slices.Contains(h.On, string(outcome)) }
}

// conclude ends a run whose data is committed or settled, or moves it on to its hooks.
func (r *run) conclude(ctx context.Context, outcome messages.RunState) error {
	if r.job == nil || !slices.ContainsFunc(r.job.Hooks, isFor(outcome)) {
		return r.end(ctx, outcome)
	}
	r.record.State, r.record.Ending = messages.RunHooks, outcome
	return r.save(ctx)
}

// noteFolders stores what a committed run wrote, for its hooks.
func (r *run) noteFolders(ctx context.Context) error {
	writer, ok := r.job.Writer.(engine.FolderWriter)
	if !ok || len(r.job.Hooks) == 0 {
		return nil
	}
	var folders []string
	err := r.callWriter(ctx, func(_ engine.Committer, ctx context.Context, env *engine.Env, run *engine.Run) (err error) {
		folders, err = writer.Written(ctx, env, run)
		return err
	})
	if err == nil {
		r.record.Folders, err = messages.PutBlob(ctx, r.bus, r.record.ID, folders)
	}
	return err
}

// callHooks goes through the hooks from the first, so a successor or a resumed
// run finds in their records which are done.
func (r *run) callHooks(ctx context.Context) error {
	summary := r.record.Summary()
	summary.State = r.record.Ending
	err := error(failedHook{-1, errors.New("this planner cannot load the job's hooks")})
	if r.job != nil {
		round := string(summary.State)
		if summary.State != messages.RunSucceeded && r.record.Resumes > 0 {
			round += fmt.Sprint("-", r.record.Resumes) // Each failure is told.
		}
		err = r.callEach(ctx, summary.State, round, summary, -1)
	}
	failed, ok := errors.AsType[failedHook](err)
	if ok && summary.State == messages.RunSucceeded {
		summary.State, summary.Error = messages.RunHookFailed, fmt.Sprintf("%.*v", maxErrorBytes, failed)
		if err = nil; r.job != nil {
			err = r.callEach(ctx, messages.RunFailed, fmt.Sprintf("hook-failed-%d", r.record.Resumes), summary, failed.index)
		}
		failed, ok = errors.AsType[failedHook](err)
	}
	if ok {
		r.warn(failed.Error())
	} else if err != nil {
		return err
	}
	r.record.Error = summary.Error
	return r.end(ctx, summary.State)
}

// callEach calls the hooks of an outcome in order, but for one, and stops at the first that fails.
func (r *run) callEach(ctx context.Context, outcome messages.RunState, round string, summary messages.Summary, except int) error {
	woken := make(chan struct{}, 1)
	stop, err := r.bus.OnEvent(r.record.ID, func(messages.Event) { nudge(woken) })
	if err != nil {
		return err
	}
	defer stop()
	for i, hook := range r.job.Hooks {
		if i == except || !isFor(outcome)(hook) {
			continue
		}
		c := caller{run: r, hook: hook, name: fmt.Sprintf("%d-%s", i+1, round), woken: woken}
		call := messages.Call{Name: c.name, State: messages.TaskQueued, Hook: i, Label: hook.Label, Summary: summary, Resumes: r.record.Resumes}
		if err := r.bus.CreateCall(ctx, r.record.ID, call); err != nil {
			return err
		}
		if err := c.see(ctx); err != nil {
			return err
		}
	}
	return nil
}

// caller sees one call through its attempts.
type caller struct {
	*run
	hook  job.Hook
	name  string
	woken <-chan struct{}
	// retryAt is set while a stopped call waits, and queuedAt while a queued one does.
	retryAt, queuedAt time.Time
}

func (c *caller) see(ctx context.Context) error {
	for {
		call, held, err := c.bus.Call(ctx, c.record.ID, c.name)
		if err != nil {
			return err
		}
		for _, text := range call.Warnings {
			c.warn(text)
		}
		wait := sweepEvery
		switch {
		case call.State == messages.TaskSucceeded:
			return nil
		case call.State == messages.TaskQueued:
			err = c.offer(ctx, call)
		case call.State == messages.TaskStopped:
			wait, err = c.retry(ctx, call)
		case held:
			c.queuedAt, err = time.Time{}, c.say(ctx, "")
		default:
			wait, err = 0, c.revise(ctx, call, func(call *messages.Call) { call.State, call.Fault = messages.TaskStopped, messages.FaultAbandoned })
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.woken:
		case <-time.After(min(wait, sweepEvery)):
		}
	}
}

func (c *caller) revise(ctx context.Context, seen messages.Call, change func(*messages.Call)) error {
	return c.bus.ReviseCall(ctx, c.record.ID, seen, change)
}

func (c *caller) say(ctx context.Context, waiting string) error {
	if waiting == c.record.Waiting {
		return nil
	}
	c.waitFor(waiting)
	return c.save(ctx)
}

func (c *caller) offer(ctx context.Context, call messages.Call) error {
	if c.queuedAt.IsZero() {
		c.queuedAt = time.Now()
	}
	if time.Since(c.queuedAt) > servicePatience {
		if gaveUp, err := c.giveUpIfCancelled(ctx, call); gaveUp || err != nil {
			return err
		}
		if err := c.say(ctx, fmt.Sprintf("waiting for a hook service of group %q: start one with `dray hooks`", c.record.Group)); err != nil {
			return err
		}
	}
	return c.bus.EnqueueCall(ctx, c.record.Group, c.record.ID, c.name)
}

// giveUpIfCancelled ends only the waiting: a call that can be made at once is made.
// The hooks of a cancelled run are themselves the answer to that request.
func (c *caller) giveUpIfCancelled(ctx context.Context, call messages.Call) (bool, error) {
	cancelled, err := c.bus.CancelRequested(ctx, c.record.ID)
	if err != nil || !cancelled || c.record.Ending == messages.RunCancelled {
		return false, err
	}
	return true, c.revise(ctx, call, func(call *messages.Call) {
		if call.Error == "" {
			call.Error = c.hook.Label + " was not called"
		}
		call.State, call.Fault, call.Error = messages.TaskStopped, messages.FaultPermanent, call.Error+"; "+errCancelled.Error()
	})
}

// retry queues a stopped call again when its time has come, and says how long to wait until then.
func (c *caller) retry(ctx context.Context, call messages.Call) (time.Duration, error) {
	failures, resumed := call.Failures+1, call.Resumes < c.record.Resumes
	switch {
	case resumed, call.Fault == messages.FaultInterrupted:
	case call.Fault == messages.FaultAbandoned:
		if call.Abandonments+1 >= maxAbandonments {
			return 0, failedHook{call.Hook, fmt.Errorf("%s lost its hook service %d times", c.hook.Label, maxAbandonments)}
		}
	case call.Fault == messages.FaultPermanent:
		return 0, failedHook{call.Hook, errors.New(call.Error)}
	case failures >= c.hook.Attempts:
		return 0, failedHook{call.Hook, fmt.Errorf("%s (attempt %d of %d)", call.Error, failures, c.hook.Attempts)}
	case c.retryAt.IsZero():
		wait := max(c.job.Settings.Backoff(failures), min(call.Outage, longestOutage))
		c.retryAt = time.Now().Add(wait)
		return wait, c.say(ctx, fmt.Sprintf("trying again in %s: %s", wait, call.Error))
	case time.Now().Before(c.retryAt):
		if gaveUp, err := c.giveUpIfCancelled(ctx, call); gaveUp || err != nil {
			return 0, err
		}
		return time.Until(c.retryAt), nil
	}
	c.retryAt, c.queuedAt = time.Time{}, time.Time{}
	return 0, c.revise(ctx, call, func(next *messages.Call) {
		switch next.State = messages.TaskQueued; {
		case resumed:
			next.Resumes, next.Failures, next.Abandonments, next.Error = c.record.Resumes, 0, 0, ""
		case call.Fault == messages.FaultAbandoned:
			next.Abandonments++
		case call.Fault == messages.FaultPassing:
			next.Failures++
		}
	})
}

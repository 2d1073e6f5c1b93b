// Package enginetest tests plugins: it runs jobs in the test's own process,
// without NATS, and holds the conformance suite that every plugin joins.
package enginetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
)

// Result is what a run came to.
type Result struct {
	Err error
	// Counts covers the tasks that succeeded.
	Counts engine.Counts
	// Dirty has the dirty rows of each task's last attempt, in task order.
	Dirty    []engine.DirtyRow
	Warnings []string
	Stdout   string
	// Plan is nil if the job was refused.
	Plan *job.Plan
}

// Run runs a job file's text through all its steps, with one attempt a task.
// The submitter's zone is UTC, and relative paths start in a new folder.
func Run(t testing.TB, plugins engine.Plugins, jobText string) Result {
	t.Helper()
	d, err := Start(t, plugins, jobText)
	if err != nil {
		return Result{Err: err}
	}
	return d.Finish(t.Context())
}

// Driver takes a run through its steps one by one, as planners and executors
// would. Every step gets newly loaded plugins, as it may in a fleet.
type Driver struct {
	ID   string
	Plan *job.Plan
	// BeforeCommit, if set, is called when an attempt has written all its rows
	// and is about to commit.
	BeforeCommit func(task int) error

	load  func() (*job.Job, error)
	notes *fences

	mu       sync.Mutex
	done     map[int]engine.Outcome
	dirty    map[int][]engine.DirtyRow
	warnings []string
	stdout   bytes.Buffer
}

// Start loads and plans a job.
func Start(t testing.TB, plugins engine.Plugins, jobText string) (*Driver, error) {
	t.Helper()
	submission := job.Submission{Job: job.File{Name: "job.json", Text: jobText}, Dir: t.TempDir(), Zone: "UTC"}
	d := &Driver{
		ID:    strings.ToLower(rand.Text()[:20]),
		load:  func() (*job.Job, error) { return job.Loader{Plugins: plugins}.Load(submission) },
		notes: newFences(),
		done:  map[int]engine.Outcome{},
		dirty: map[int][]engine.DirtyRow{},
	}
	j, err := d.load()
	if err != nil {
		return nil, err
	}
	d.warnings = j.Warnings
	if d.Plan, err = j.Plan(t.Context(), d.host()); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Driver) host() job.Host {
	return job.Host{Log: slog.New(slog.DiscardHandler), Stdout: driverOutput{d}, MayCreate: true, Warn: func(text string) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !slices.Contains(d.warnings, text) {
			d.warnings = append(d.warnings, text)
		}
	}}
}

type driverOutput struct{ *Driver }

func (o driverOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stdout.Write(p)
}

func (d *Driver) open() (*job.Job, *engine.Env, error) {
	j, err := d.load()
	if err != nil {
		return nil, nil, err
	}
	env, err := j.Env(d.host(), d.Plan)
	return j, env, err
}

// Attempt makes a new attempt at a task, which fences out those before it.
func (d *Driver) Attempt(ctx context.Context, index int) (engine.Outcome, error) {
	j, env, err := d.open()
	if err != nil {
		return engine.Outcome{}, err
	}
	fence := d.notes.take(index)
	task := j.Task(d.Plan, env, engine.Attempt{
		Run: d.ID, Task: index, Number: fence.number, Split: d.Plan.Source.Splits[index], Fence: fence,
	})
	task.BeforeCommit = func(_ context.Context, counts engine.Counts) error {
		if err := j.Settings.CheckDirty(counts, d.Plan.Tasks == 1); err != nil || d.BeforeCommit == nil {
			return err
		}
		return d.BeforeCommit(index)
	}
	outcome, err := task.Run(ctx)
	if fenced := fence.Check(ctx); fenced != nil {
		return outcome, errors.Join(err, fenced)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dirty[index] = task.DirtyRows()
	if err == nil {
		d.done[index] = outcome
	}
	return outcome, err
}

// step calls the writer's Committer as a new planner, fencing out the last.
func (d *Driver) step(ctx context.Context, call func(engine.Committer, context.Context, *engine.Env, *engine.Run) error) error {
	j, env, err := d.open()
	if err != nil {
		return err
	}
	committer, ok := j.Writer.(engine.Committer)
	if !ok {
		return nil
	}
	d.mu.Lock()
	done := maps.Clone(d.done)
	d.mu.Unlock()
	run := &engine.Run{ID: d.ID, Source: &d.Plan.Source, Target: &d.Plan.Target, Done: done, Fence: d.notes.take(wholeRun)}
	return j.WriterError(call(committer, ctx, env, run))
}

// Prepare calls Committer.Prepare.
func (d *Driver) Prepare(ctx context.Context) error { return d.step(ctx, engine.Committer.Prepare) }

// Commit calls Committer.Commit.
func (d *Driver) Commit(ctx context.Context) error { return d.step(ctx, engine.Committer.Commit) }

// Settle fences out every attempt, then calls Committer.Settle.
func (d *Driver) Settle(ctx context.Context) (kept map[int]engine.Counts, err error) {
	for task := range d.Plan.Tasks {
		d.notes.take(task)
	}
	err = d.step(ctx, func(c engine.Committer, ctx context.Context, env *engine.Env, run *engine.Run) (err error) {
		kept, err = c.Settle(ctx, env, run)
		return err
	})
	return kept, err
}

// Release calls Committer.Release.
func (d *Driver) Release(ctx context.Context) error {
	return d.step(ctx, func(c engine.Committer, ctx context.Context, env *engine.Env, run *engine.Run) error {
		run.Fence = nil
		return c.Release(ctx, env, run)
	})
}

// Finish prepares, attempts the tasks that have not succeeded, and commits; or
// settles if a step fails.
func (d *Driver) Finish(ctx context.Context) Result {
	err := d.Prepare(ctx)
	if err == nil {
		err = d.attemptRest(ctx)
	}
	if err == nil {
		err = d.Commit(ctx)
	}
	if err == nil {
		err = d.Release(ctx)
	} else {
		_, settleErr := d.Settle(context.WithoutCancel(ctx))
		err = errors.Join(err, settleErr)
	}
	result := d.Result()
	result.Err = err
	return result
}

func (d *Driver) attemptRest(ctx context.Context) error {
	j, err := d.load()
	if err != nil {
		return err
	}
	done := maps.Clone(d.done)
	contended := make([]bool, d.Plan.Tasks)
	channels, groupCtx := errgroup.WithContext(ctx)
	channels.SetLimit(d.Plan.Channels)
	for task := range d.Plan.Tasks {
		if _, ok := done[task]; ok {
			continue
		}
		channels.Go(func() error {
			_, err := d.Attempt(groupCtx, task)
			if contended[task] = errors.Is(err, engine.ErrContended); contended[task] {
				return nil
			}
			return err
		})
	}
	if err := channels.Wait(); err != nil {
		return err
	}
	for task, again := range contended {
		if again {
			if _, err := d.Attempt(ctx, task); err != nil {
				return err
			}
		}
	}
	return j.Settings.CheckDirty(d.Result().Counts, true)
}

// Result reports the run so far, with no Err.
func (d *Driver) Result() Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	result := Result{Warnings: slices.Clone(d.warnings), Stdout: d.stdout.String(), Plan: d.Plan}
	for task := range d.Plan.Tasks {
		result.Counts = result.Counts.Plus(d.done[task].Counts)
		result.Dirty = append(result.Dirty, d.dirty[task]...)
	}
	return result
}

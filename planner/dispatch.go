package planner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

const (
	// maxUnclaimed keeps the shared queue short, so that a huge run cannot
	// starve a small one.
	maxUnclaimed = 2
	// maxAbandonments ends a run whose task takes down every executor that tries it.
	maxAbandonments = 5
	statusEvery     = 200 * time.Millisecond
)

// dispatcher keeps a run's channels filled until all its tasks have succeeded.
type dispatcher struct {
	*run
	splits   []engine.Split
	channels int
	weights  weights

	// A task is in exactly one of these four.
	fresh []int
	// lonely tasks deadlocked, and wait to run alone.
	lonely   []messages.Task
	inFlight map[int]*flight
	done     map[int]engine.Outcome

	doneCounts engine.Counts
	doneWaits  messages.Waits
	doneWeight float64
}

// flight is a task that holds a channel: queued, running, or waiting for a retry.
type flight struct {
	// task is the record as last read, brought up to date by events.
	task    messages.Task
	retryAt time.Time
}

func newDispatcher(r *run, plan *job.Plan) *dispatcher {
	splits := plan.Source.Splits
	return &dispatcher{
		run: r, splits: splits, channels: plan.Channels, weights: newWeights(splits),
		fresh: interleave(splits), inFlight: map[int]*flight{}, done: map[int]engine.Outcome{},
	}
}

// interleave orders tasks so that neighbours read from different hosts.
func interleave(splits []engine.Split) []int {
	order, turn := make([]int, len(splits)), make([]int, len(splits))
	seen := map[string]int{}
	for i, split := range splits {
		order[i], turn[i] = i, seen[split.Host]
		seen[split.Host]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return turn[a] - turn[b] })
	return order
}

// recover takes over the tasks that earlier planners dispatched.
func (d *dispatcher) recover(ctx context.Context) error {
	known := map[int]bool{}
	err := d.bus.EachTask(ctx, d.record.ID, func(task messages.Task) bool {
		known[task.Index] = true
		d.note(task)
		return true
	})
	d.fresh = slices.DeleteFunc(d.fresh, func(index int) bool { return known[index] })
	return err
}

func (d *dispatcher) dispatch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := make(chan messages.Event)
	stop, err := d.bus.OnEvent(d.record.ID, func(event messages.Event) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	sweeps, statuses := time.NewTicker(sweepEvery), time.NewTicker(statusEvery)
	defer sweeps.Stop()
	defer statuses.Stop()

	for err = d.sweep(ctx); err == nil && len(d.done) < len(d.splits); {
		if err = d.topUp(ctx); err != nil {
			break
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case event := <-events:
			err = d.hear(ctx, event)
		case <-sweeps.C:
			if err = d.sweep(ctx); err == nil {
				err = d.saveProgress(ctx)
			}
		case <-statuses.C:
			d.tally()
			d.bus.PublishStatus(d.record.Status)
		}
	}
	d.tally()
	return err
}

// topUp queues what is due, and as many new tasks as there is room for.
func (d *dispatcher) topUp(ctx context.Context) error {
	unclaimed := 0
	for _, f := range d.inFlight {
		if !f.retryAt.IsZero() && time.Now().After(f.retryAt) {
			if err := d.requeue(ctx, f.task); err != nil {
				return err
			}
		}
		if f.task.State == messages.TaskQueued {
			unclaimed++
		}
	}
	for ; len(d.fresh) > 0 && len(d.inFlight) < d.channels && unclaimed < maxUnclaimed; unclaimed++ {
		split, err := json.Marshal(d.splits[d.fresh[0]])
		if err != nil {
			return err
		}
		task := messages.Task{Index: d.fresh[0], State: messages.TaskQueued, Split: split}
		// It counts as in flight even if storing it fails, as it may have been stored.
		d.fresh = d.fresh[1:]
		d.note(task)
		if err := d.bus.CreateTask(ctx, d.record.ID, task); err != nil {
			return err
		}
		if err := d.enqueue(ctx, task.Index); err != nil {
			return err
		}
	}
	if len(d.inFlight) > 0 || len(d.lonely) == 0 {
		return nil
	}
	task := d.lonely[0]
	d.lonely = d.lonely[1:]
	return d.requeue(ctx, task)
}

func (d *dispatcher) enqueue(ctx context.Context, index int) error {
	return d.bus.EnqueueTask(ctx, d.record.Group, d.record.ID, index)
}

func (d *dispatcher) hear(ctx context.Context, event messages.Event) error {
	f := d.inFlight[event.Task]
	switch {
	case f == nil || event.Term < f.task.Term:
		return nil
	case event.State != messages.TaskRunning:
		return d.inspect(ctx, event.Task)
	case event.Term > f.task.Term || f.task.State == messages.TaskRunning:
		f.task.State, f.task.Term, f.task.Counts, f.task.Waits = event.State, event.Term, event.Counts, event.Waits
	}
	return nil
}

func (d *dispatcher) sweep(ctx context.Context) error {
	for index := range d.inFlight {
		if err := d.inspect(ctx, index); err != nil {
			return err
		}
	}
	return nil
}

// inspect reads a task in flight, and does what its record calls for.
func (d *dispatcher) inspect(ctx context.Context, index int) error {
	task, err := d.bus.Task(ctx, d.record.ID, index)
	if err != nil {
		return d.unlessClosed(err)
	}
	if task.State == messages.TaskRunning {
		// An executor takes the lease before the record says running, and keeps it until after.
		held, err := d.bus.TaskHeld(ctx, d.record.ID, index)
		if err != nil {
			return err
		}
		if !held {
			task, err = d.bus.ReviseTask(ctx, d.record.ID, task, func(t *messages.Task) {
				t.State, t.Fault, t.Error = messages.TaskStopped, messages.FaultAbandoned, "its executor "+t.Executor+" fell silent"
			})
			if err != nil {
				return err
			}
		}
	}
	d.note(task)
	switch task.State {
	case messages.TaskQueued:
		return d.enqueue(ctx, index)
	case messages.TaskStopped:
		return d.judge(task)
	case messages.TaskSucceeded:
		if err := d.job.Settings.CheckDirty(d.doneCounts, false); err != nil {
			return verdict{err}
		}
		// Executors read these counts to hold their own against the error limit.
		if d.doneCounts.Dirty > 0 || len(d.done) == len(d.splits)-1 {
			return d.saveProgress(ctx)
		}
	}
	return nil
}

// note files a task under in flight or done.
func (d *dispatcher) note(task messages.Task) {
	for _, text := range task.Warnings {
		d.warn(text)
	}
	task.Dirty = nil
	f := d.inFlight[task.Index]
	switch {
	case task.State == messages.TaskSucceeded:
		delete(d.inFlight, task.Index)
		d.done[task.Index] = engine.Outcome{Counts: engine.Counts(task.Counts), Receipt: task.Receipt}
		d.doneCounts = d.doneCounts.Plus(engine.Counts(task.Counts))
		d.doneWaits = plusWaits(d.doneWaits, task.Waits)
		d.doneWeight += d.weights.of(d.splits[task.Index])
	case f == nil:
		d.inFlight[task.Index] = &flight{task: task}
	// While an attempt runs, events know its counts better than the record does.
	case task.State != messages.TaskRunning || task.Term != f.task.Term:
		f.task = task
	}
}

// judge decides what becomes of a stopped task.
func (d *dispatcher) judge(task messages.Task) error {
	f, settings := d.inFlight[task.Index], d.job.Settings
	if !f.retryAt.IsZero() {
		return nil
	}
	what := fmt.Sprintf("task %d (%s)", task.Index, d.splits[task.Index].Label)
	failures, wait := task.Failures+1, time.Duration(0)
	switch {
	case task.Fault == messages.FaultPermanent:
		return verdict{fmt.Errorf("%s: %s", what, task.Error)}
	case task.Fault == messages.FaultAbandoned && task.Abandonments+1 >= maxAbandonments:
		return verdict{fmt.Errorf("%s lost its executor %d times, last %s: look there for a crash or a lack of memory",
			what, maxAbandonments, task.Executor)}
	case task.Fault == messages.FaultContended && !task.Alone:
		delete(d.inFlight, task.Index)
		d.lonely = append(d.lonely, task)
		return nil
	case !spendsAttempt(task):
	case failures >= settings.Attempts:
		return verdict{fmt.Errorf("%s, attempt %d of %d: %s", what, failures, settings.Attempts, task.Error)}
	default:
		again := "again"
		if wait = settings.Backoff(failures); failures == settings.Attempts-1 && task.Outage > wait {
			wait, again = task.Outage, "again in "+task.Outage.String()
		}
		d.warn(fmt.Sprintf("%s, attempt %d of %d, is tried %s: %s", what, failures, settings.Attempts, again, task.Error))
	}
	d.log.Info("task stopped", "task", task.Index, "fault", task.Fault, "error", task.Error)
	f.retryAt = time.Now().Add(wait)
	return nil
}

// spendsAttempt counts contention too if the task ran alone, since it then came
// from outside the run.
func spendsAttempt(task messages.Task) bool {
	return task.Fault == messages.FaultPassing || task.Fault == messages.FaultContended && task.Alone
}

func (d *dispatcher) requeue(ctx context.Context, seen messages.Task) error {
	task, err := d.bus.ReviseTask(ctx, d.record.ID, seen, func(t *messages.Task) {
		switch {
		case spendsAttempt(*t):
			t.Failures++
		case t.Fault == messages.FaultAbandoned:
			t.Abandonments++
		case t.Fault == messages.FaultContended:
			t.Alone = true
		}
		t.State, t.Counts = messages.TaskQueued, messages.Counts{}
	})
	if err != nil {
		return err
	}
	if f := d.inFlight[task.Index]; f != nil {
		f.retryAt = time.Time{}
	}
	d.note(task)
	return d.enqueue(ctx, task.Index)
}

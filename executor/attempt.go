package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

const (
	maxWarnings   = 50
	maxErrorBytes = 8 << 10
	// loggedTasks is how many of a run's tasks log a quick success. More would push all else out of the run's log.
	loggedTasks = 1000
	quickTask   = time.Second
)

var errInterrupted = errors.New("told to stop")

// attempt is one try at a claimed task.
type attempt struct {
	executor *Executor
	bus      *messages.Bus
	runID    string
	record   messages.Task
	claim    *messages.Claim[messages.Task]
	log      *slog.Logger
	began    time.Time

	// task is nil until the job is loaded.
	task     *engine.Task
	warnings warnings
	// counted is what the metrics have of it.
	counted messages.Counts
	// lasting counts the task's first pages of dirty rows, which earlier attempts at a stream have left for good.
	lasting int
}

// run moves the task's rows and records its outcome. When working ends, it hands the task back.
func (a *attempt) run(working context.Context, ticket messages.Ticket) {
	a.began = time.Now()
	a.publish(messages.TaskRunning, "")
	ctx, stop := context.WithCancelCause(a.claim.Context())
	defer stop(nil)
	interrupt := func() { stop(errInterrupted) }
	defer context.AfterFunc(working, interrupt)()

	var outcome engine.Outcome
	view, err := a.executor.runs.open(ctx, a.bus, ticket)
	if err == nil {
		stopListening := context.AfterFunc(view.stopped, interrupt)
		outcome, err = a.move(ctx, view.run)
		stopListening()
		a.executor.runs.leave(view)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	ended, err := a.finish(outcome, err)
	// The planner may queue the task again as soon as it hears, so the lease goes first.
	a.claim.Release()
	if err != nil {
		a.log.Info("the attempt's outcome was not recorded", "error", err)
		a.publish(ended.State, "")
		return
	}
	if ended.State == messages.TaskSucceeded {
		a.executor.metrics.written.Add(float64(outcome.Counts.Written))
	}
	counts, _ := a.progress()
	a.executor.metrics.advance(&a.counted, counts)
	a.bus.PublishEvent(a.runID, messages.EventOf(ended))
}

func (a *attempt) move(ctx context.Context, run messages.Run) (engine.Outcome, error) {
	var none engine.Outcome
	planned, err := a.executor.jobs.load(ctx, a.bus, a.executor.config.Loader, run)
	if err != nil {
		return none, err
	}
	var split engine.Split
	if err := json.Unmarshal(a.record.Split, &split); err != nil {
		return none, engine.Permanent(err)
	}
	host := job.Host{Log: a.log, Stdout: a.executor.config.Stdout, Warn: a.warnings.add}
	host.Snapshots, err = a.snapshots(ctx, planned.job)
	if err != nil {
		return none, err
	}
	env, err := planned.job.Env(host, planned.plan)
	if err != nil {
		return none, err
	}
	settings := planned.job.Settings
	a.task = planned.job.Task(planned.plan, env, engine.Attempt{
		Run: a.runID, Task: a.record.Index, Number: a.record.Term, Split: split, Fence: taskFence{a.claim},
	})
	if a.task.Stream != nil {
		a.lasting = len(a.record.DirtyPages)
	}
	a.task.BeforeCommit = func(ctx context.Context, counts engine.Counts) error { return a.beforeCommit(ctx, settings, counts) }
	if settings.Speed() != (engine.Rate{}) {
		a.task.Limits.Ask = a.askPlanner()
	}

	if settings.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, settings.Timeout,
			fmt.Errorf("the task took longer than setting.timeout (%s): raise it, or split the job finer", settings.Timeout))
		defer cancel()
	}
	a.log.Debug("task started", "split", split.Label)
	return a.watch(ctx, settings.StallTimeout)
}

// beforeCommit holds the task against the error limit. It also stores the dirty
// rows, since a successor that finds the task committed will not read them again.
func (a *attempt) beforeCommit(ctx context.Context, settings job.Settings, counts engine.Counts) error {
	isClean := counts.Dirty == 0 && a.record.DirtyKept() == 0 && len(a.warnings.list()) == 0
	// Without a limit, a run fails only if every row is dirty, and a clean row rules that out.
	if isClean && counts.Read > 0 && !settings.HasErrorLimit() {
		return nil
	}
	run, err := a.bus.Run(ctx, a.runID)
	if err != nil {
		return err
	}
	if err := settings.CheckDirty(counts.Plus(engine.Counts(run.Done)), run.TasksDone == run.Tasks-1); err != nil {
		return err
	}
	if isClean {
		return nil
	}
	return fenced(a.storeDirtyRows(ctx, run))
}

// finish records the outcome, which only the task's owner can. It returns the record, or else only its state.
func (a *attempt) finish(outcome engine.Outcome, failure error) (messages.Task, error) {
	state, fault := messages.TaskSucceeded, faultOf(failure)
	if failure != nil {
		state = messages.TaskStopped
		a.keepDirtyRowsOfFailure(fault)
	}
	counts, waits := a.progress()
	a.log.Log(context.Background(), a.endLevel(failure), "task ended",
		"state", state, "read", counts.Read, "error", failure)
	var ended *messages.Task
	err := a.claim.Update(a.claim.Context(), func(task *messages.Task) {
		ended = task
		defer task.EndAttempt()
		task.State, task.Waits = state, waits
		if len(a.warnings.list()) > 0 {
			task.Warnings = a.warnings.list()
		}
		if failure == nil {
			task.Counts, task.Receipt = messages.Counts(outcome.Counts), outcome.Receipt
			return
		}
		task.Counts, task.Fault, task.Error = counts, fault, fmt.Sprintf("%.*v", maxErrorBytes, failure)
		task.Outage = 0
		if outage, ok := errors.AsType[*engine.Outage](failure); ok {
			task.Outage = outage.Lasts
		}
		if mark := engine.AsUnavailable(failure); mark != nil && fault == messages.FaultPassing {
			task.Away = messages.Away{Server: mark.Server, How: string(mark.How)}
		}
	})
	if err != nil {
		return messages.Task{State: state}, err
	}
	return *ended, nil
}

func (a *attempt) endLevel(failure error) slog.Level {
	if failure == nil && a.record.Term == 1 && a.record.Index >= loggedTasks && time.Since(a.began) < quickTask {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func faultOf(err error) messages.Fault {
	switch {
	case errors.Is(err, errInterrupted):
		return messages.FaultInterrupted
	case engine.IsPermanent(err):
		return messages.FaultPermanent
	case errors.Is(err, engine.ErrContended):
		return messages.FaultContended
	}
	return messages.FaultPassing
}

func (a *attempt) progress() (messages.Counts, messages.Waits) {
	if a.task == nil {
		return messages.Counts{}, messages.Waits{}
	}
	p := a.task.Progress()
	return messages.Counts(p.Counts), messages.Waits{ForReader: p.WaitForReader, ForWriter: p.WaitForWriter}
}

func (a *attempt) publish(state messages.TaskState, waiting string) {
	counts, waits := a.progress()
	a.executor.metrics.advance(&a.counted, counts)
	a.bus.PublishEvent(a.runID, messages.Event{
		Task: a.record.Index, Term: a.record.Term, State: state, Counts: counts, Waits: waits, Waiting: waiting,
	})
}

// warnings is safe for a task that was left behind to add to.
type warnings struct {
	mu    sync.Mutex
	texts []string
}

func (w *warnings) add(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.texts) < maxWarnings {
		w.texts = append(w.texts, text)
	}
}

func (w *warnings) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.texts
}

package messages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// TaskState is a step in a task's life.
type TaskState string

// The planner queues a task; an executor runs it and leaves it succeeded or
// stopped. The planner may queue a stopped task again.
const (
	TaskQueued    TaskState = "queued"
	TaskRunning   TaskState = "running"
	TaskSucceeded TaskState = "succeeded"
	TaskStopped   TaskState = "stopped"
)

// Fault is why a task stopped.
type Fault string

// The faults.
const (
	FaultPassing     Fault = "passing"     // worth another attempt
	FaultPermanent   Fault = "permanent"   // would happen again
	FaultContended   Fault = "contended"   // deadlocked with another task
	FaultInterrupted Fault = "interrupted" // its executor or its run was told to stop
	FaultAbandoned   Fault = "abandoned"   // its executor fell silent
	FaultReset       Fault = "reset"       // its run was resumed, and it waits like one that was never queued
	FaultUnloadable  Fault = "unloadable"  // a hook that its service cannot load
)

// Task is the record of a task, from when it is first queued.
type Task struct {
	Index int       `json:"index"`
	State TaskState `json:"state"`
	Term  int       `json:"term"`
	// Split is the engine's description of the task's share.
	Split json.RawMessage `json:"split"`
	// Alone says that no other task of the run may be in flight with this one.
	Alone bool `json:"alone,omitempty"`
	// Failures and Abandonments count the attempts before the latest.
	Failures     int `json:"failures,omitempty"`
	Abandonments int `json:"abandonments,omitempty"`
	// Cuts counts those that lost their connection, and spent no attempt.
	Cuts int `json:"cuts,omitempty"`
	// Notes are the writer's intents, kept from attempt to attempt.
	Notes map[string][]byte `json:"notes,omitempty"`
	// Attempts has the last 20.
	Attempts []Attempt `json:"attempts,omitempty"`

	// The rest is of the latest attempt. Outage is how long its fault is expected to last.
	Executor string          `json:"executor,omitempty"`
	Fault    Fault           `json:"fault,omitempty"`
	Error    string          `json:"error,omitempty"`
	Outage   time.Duration   `json:"outage,omitempty"`
	Away     Away            `json:"away,omitzero"`
	Counts   Counts          `json:"counts"`
	Waits    Waits           `json:"waits"`
	Receipt  json.RawMessage `json:"receipt,omitempty"`
	Dirty    []DirtyRow      `json:"dirty,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	// DirtyPages has the dirty rows. An older Dray kept them in Dirty.
	DirtyPages []DirtyPage `json:"dirtyPages,omitempty"`
}

// Away adds to a passing fault that its server was unavailable. An older planner sees only the fault.
type Away struct {
	Server string `json:"server"`
	// How is one of the engine's absences.
	How string `json:"how"`
}

func (t Task) term() int     { return t.Term }
func (t Task) isSpent() bool { return t.State == TaskSucceeded }

func taskPrefix(run string) string         { return "task." + run + "." }
func taskKey(run string, index int) string { return taskPrefix(run) + strconv.Itoa(index) }

// CreateTask stores a task, unless it exists.
func (b *Bus) CreateTask(ctx context.Context, run string, task Task) error {
	return create(ctx, b.state, taskKey(run, task.Index), task)
}

// EnqueueTask offers a queued task to the group's executors. Repeating it is harmless.
func (b *Bus) EnqueueTask(ctx context.Context, group, run string, task Task) error {
	ticket := Ticket{Run: run, Task: task.Index, Suspect: task.Abandonments > 0}
	return b.enqueue(ctx, taskSubject(group, ticket), ticket)
}

func taskSubject(lane string, ticket Ticket) string {
	return fmt.Sprintf("%s%s.%s.%d", taskSubjects, lane, ticket.Run, ticket.Task)
}

// DropQueuedTasks withdraws a run's tickets.
func (b *Bus) DropQueuedTasks(ctx context.Context, group, run string) error {
	return purge(ctx, b.tasks, taskSubjects+group+"."+run+".>")
}

// Task reads a task, or returns [ErrNotFound].
func (b *Bus) Task(ctx context.Context, run string, index int) (Task, error) {
	task, _, err := load[Task](ctx, b.state, taskKey(run, index))
	return task, err
}

// EachTask visits a run's stored tasks in order, until visit returns false.
func (b *Bus) EachTask(ctx context.Context, run string, visit func(Task) bool) error {
	names, err := b.state.list(ctx, taskPrefix(run))
	if err != nil {
		return err
	}
	indexes := make([]int, len(names))
	for i, name := range names {
		if indexes[i], err = strconv.Atoi(name); err != nil {
			return fmt.Errorf("task key of run %s: %w", run, err)
		}
	}
	slices.Sort(indexes)
	for _, index := range indexes {
		task, err := b.Task(ctx, run, index)
		if err != nil || !visit(task) {
			return err
		}
	}
	return nil
}

// ClaimTask starts an attempt at a queued task, or returns [ErrTaken].
func (b *Bus) ClaimTask(ctx context.Context, ticket Ticket, executor string) (*Claim[Task], Task, error) {
	return claimFrom(ctx, b, taskKey(ticket.Run, ticket.Task), ticket.version(), func(task *Task) error {
		if task.State != TaskQueued {
			return ErrTaken
		}
		task.State, task.Executor, task.Fault, task.Error = TaskRunning, executor, "", ""
		task.Away = Away{}
		task.beginAttempt(executor)
		task.Term++
		return nil
	})
}

// ReviseTask is how a planner changes a task: only if its state and term are
// still as seen, and with a new term, which fences out any attempt. It returns
// the task as it now is, changed or not.
func (b *Bus) ReviseTask(ctx context.Context, run string, seen Task, change func(*Task)) (Task, error) {
	task, err := update(ctx, b.state, taskKey(run, seen.Index), func(task *Task) error {
		if task.State != seen.State || task.Term != seen.Term {
			return ErrTaken
		}
		change(task)
		task.EndAttempt()
		task.Term++
		return nil
	})
	if errors.Is(err, ErrTaken) {
		err = nil
	}
	return task, err
}

// TaskHeld reports whether an executor holds the task's lease.
func (b *Bus) TaskHeld(ctx context.Context, run string, index int) (bool, error) {
	return b.leases.has(ctx, taskKey(run, index))
}

// Counts tallies rows, field for field as the engine does.
type Counts struct {
	Read       int64 `json:"read"`
	Written    int64 `json:"written"`
	Dirty      int64 `json:"dirty"`
	Filtered   int64 `json:"filtered"`
	Bytes      int64 `json:"bytes"`
	DirtyBytes int64 `json:"dirtyBytes"`
	// Skipped were sent to the target, which did not keep them and gave no error.
	Skipped int64 `json:"skipped,omitempty"`
	// Unchanged were sent to a target that had them already. Deleted were removed from it, and are not among Read.
	Unchanged int64 `json:"unchanged,omitempty"`
	Deleted   int64 `json:"deleted,omitempty"`
	// UncountedFiles were copied as bytes, and their rows are in no count.
	UncountedFiles int64 `json:"uncountedFiles,omitempty"`
	// Transformed counts the rows that passed the transformers or were filtered by them. TransformFailed are among the dirty ones.
	Transformed     int64 `json:"transformed,omitempty"`
	TransformFailed int64 `json:"transformFailed,omitempty"`
	// StillDirty are the dirty rows that an earlier increment had found dirty too. No error limit counts them again.
	StillDirty int64 `json:"stillDirty,omitempty"`
}

// DirtyRow is a row that was left out, field for field as the engine has it.
type DirtyRow struct {
	Where  string    `json:"where"`
	Column string    `json:"column,omitempty"`
	Reason string    `json:"reason"`
	Values []*string `json:"values"`
	// Columns has the name of each value.
	Columns []string `json:"columns,omitempty"`
	// Key is the row's key in the source, by which an incremental job reads it again. It may be empty.
	Key string `json:"key,omitempty"`
}

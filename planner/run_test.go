package planner_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

func TestChannelsAreFilledAndCappedAcrossExecutors(t *testing.T) {
	f := newFleet(t, 30)
	var inFlight atomic.Int32
	full := make(chan struct{})
	markFull := sync.OnceFunc(func() { close(full) })
	f.table.BeforeRow = func(context.Context, int) error {
		defer inFlight.Add(-1)
		switch n := inFlight.Add(1); {
		case n > 3:
			return engine.Permanent(errors.New("too many tasks in flight"))
		case n == 3:
			markFull()
		}
		<-full
		return nil
	}
	f.addExecutor(2)
	f.run("", messages.RunSucceeded)
	f.wantSteps("prepare", "commit", "release")
}

func TestFaults(t *testing.T) {
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		fault     error
		times     int32
		want      messages.RunState
		wantTries int32
	}{
		"a passing fault is retried":        {broken, 1, messages.RunSucceeded, 2},
		"until the attempts are spent":      {broken, 9, messages.RunFailed, 2},
		"a permanent one is not":            {engine.Permanent(broken), 9, messages.RunFailed, 1},
		"a deadlock spends no attempt":      {engine.ErrContended, 2, messages.RunSucceeded, 3},
		"unless the task was running alone": {engine.ErrContended, 9, messages.RunFailed, 3},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 6)
			var tries atomic.Int32
			f.table.BeforeRow = func(_ context.Context, row int) error {
				if row != 1 {
					return nil
				}
				try := tries.Add(1)
				if errors.Is(c.fault, engine.ErrContended) && try > 1 && len(f.table.Written()) != 5 {
					t.Error("a deadlocked task was rerun beside others")
				}
				if try <= c.times {
					return c.fault
				}
				return nil
			}
			status := f.run("retry: {attempts: 2}", c.want)
			if tries.Load() != c.wantTries {
				t.Errorf("%d tries, want %d", tries.Load(), c.wantTries)
			}
			if c.want == messages.RunFailed {
				f.wantSteps("prepare", "settle")
				written := len(f.table.Written())
				if !strings.Contains(status.Error, "task 1") || status.TasksKept != written || status.Counts.Written != int64(written) {
					t.Errorf("with %d rows written, the status is %+v", written, status)
				}
			}
		})
	}
}

func TestAfterAResumeADeadlockAgainSpendsNoAttempt(t *testing.T) {
	f := newFleet(t, 3)
	var tries atomic.Int32
	f.table.BeforeRow = func(_ context.Context, row int) error {
		// Beside the others, then alone, and then once after the resume.
		if row == 1 && tries.Add(1) <= 3 {
			return engine.ErrContended
		}
		return nil
	}
	id := f.run("retry: {attempts: 1}", messages.RunFailed).ID
	f.check(f.client.Bus.Reopen(t.Context(), id))
	f.addPlanner()
	f.await(id, messages.RunSucceeded)
}

func TestPartsExpireWithTheirRunThoughTheTargetIsGone(t *testing.T) {
	f := newFleet(t, 1)
	gone := engine.Permanent(errors.New("gone"))
	f.table.BeforeRow = func(context.Context, int) error { return gone }
	f.onStep = func(_ context.Context, name string, _ *engine.Run) error {
		if name == "release" {
			return gone
		}
		return nil
	}
	f.addExecutor(2)
	first := f.addPlanner()
	id := f.submitContent("allContent: true", memoryEntry+","+memoryEntry)
	f.await(id, messages.RunFailed)
	first.stop()

	isKept := func(id string) bool {
		_, err := f.client.Bus.Run(t.Context(), id)
		return !errors.Is(err, messages.ErrNotFound)
	}
	part := messages.ChildID(id, messages.PartChild, 1)
	if !isKept(part) {
		t.Fatal("the part has no record")
	}
	f.retention = 100 * time.Millisecond
	f.addPlanner()
	if f.until(func() bool { return !isKept(id) }); isKept(part) {
		t.Error("the part outlives its run")
	}
}

func TestATimeoutEndsAnAttempt(t *testing.T) {
	f := newFleet(t, 1)
	f.stallAtRow(0)
	status := f.run(`timeout: "100ms", retry: {attempts: 1}`, messages.RunFailed)
	if !strings.Contains(status.Error, "setting.timeout") {
		t.Errorf("the error is %q", status.Error)
	}
}

func TestDirtyRowsCountOnceAndAddUpAcrossTasks(t *testing.T) {
	for limit, want := range map[string]messages.RunState{"3": messages.RunSucceeded, "2": messages.RunFailed} {
		t.Run(limit, func(t *testing.T) {
			f := newFleet(t, 8)
			f.table.Splits, f.table.Want = 4, engine.Schema{{Name: "n", Kind: engine.Int64}}
			f.table.Rows[0][0], f.table.Rows[2][0], f.table.Rows[6][0] = "a", "b", "c"
			var failed atomic.Bool
			f.table.BeforeRow = func(_ context.Context, row int) error {
				if row == 3 && !failed.Swap(true) {
					return errors.New("broken")
				}
				return nil
			}
			status := f.run("errorLimit: {record: "+limit+"}", want)
			values := ""
			f.check(f.client.DirtyRows(t.Context(), status.ID, func(row messages.DirtyRow) bool {
				values += *row.Values[0]
				return true
			}))
			if status.Counts.Dirty != 3 || values != "abc" {
				t.Errorf("%d dirty rows, with the values %q", status.Counts.Dirty, values)
			}
		})
	}
}

func TestCancel(t *testing.T) {
	f := newFleet(t, 4)
	stalled := f.stallAtRow(3)
	f.addExecutor(1)
	f.addPlanner()
	id := f.submit("")
	<-stalled.reached
	f.check(f.client.Bus.RequestCancel(t.Context(), id))
	if status := f.await(id, messages.RunCancelled); status.Counts.Written != 3 || len(status.Kept) != 3 {
		t.Errorf("the status is %+v", status)
	}
	f.wantSteps("prepare", "settle")
}

func TestNothingIsPreparedUntilThereIsAnExecutor(t *testing.T) {
	f := newFleet(t, 2)
	f.addPlanner()
	id := f.submit("")
	ctx, stop := context.WithCancel(t.Context())
	_, _ = f.client.Follow(ctx, id, func(status messages.Status) {
		if strings.Contains(status.Waiting, "executor") {
			stop()
		}
	})
	stop()
	f.wantSteps()
	f.addExecutor(1)
	f.await(id, messages.RunSucceeded)
}

func TestAnExecutorsTaskGoesToAnother(t *testing.T) {
	for name, end := range map[string]func(member){"killed": member.kill, "stopped": func(m member) { m.stop() }} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 4)
			stalled := f.stallAtRow(2)
			first := f.addExecutor(1)
			f.addPlanner()
			id := f.submit("retry: {attempts: 1}")
			<-stalled.reached
			end(first)
			f.addExecutor(1)
			f.await(id, messages.RunSucceeded)
		})
	}
}

func TestAPlannerTakesOverAtAnyStep(t *testing.T) {
	for at, want := range map[string][]string{
		"prepare": {"prepare", "prepare", "commit", "release"},
		"tasks":   {"prepare", "commit", "release"},
		"commit":  {"prepare", "commit", "commit", "release"},
	} {
		t.Run(at, func(t *testing.T) {
			f := newFleet(t, 8)
			stalled := newGate()
			rows, letRowsGo := context.WithCancel(t.Context())
			defer letRowsGo()
			var reads atomic.Int32
			f.table.BeforeRow = func(_ context.Context, row int) error {
				if reads.Add(1); at == "tasks" && row == 4 {
					_ = stalled.pass(rows)
				}
				return nil
			}
			f.onStep = func(ctx context.Context, name string, run *engine.Run) error {
				if name == "prepare" {
					if err := run.Fence.Remember(ctx, "intent", []byte("noted")); err != nil {
						return err
					}
				}
				if name == "commit" {
					if note, err := run.Fence.Recall(ctx, "intent"); string(note) != "noted" || len(run.Done) != 8 {
						t.Errorf("the commit got the note %q (%v) and %d tasks", note, err, len(run.Done))
					}
				}
				if name == at {
					return stalled.pass(ctx)
				}
				return nil
			}
			f.addExecutor(3)
			first := f.addPlanner()
			id := f.submit("")
			<-stalled.reached
			first.kill()
			letRowsGo()
			second := f.addPlanner()
			f.await(id, messages.RunSucceeded)
			second.stop()
			if f.wantSteps(want...); reads.Load() != 8 {
				t.Errorf("8 rows were read %d times", reads.Load())
			}
		})
	}
}

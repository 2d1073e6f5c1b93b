package messages

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBus(t *testing.T, lease time.Duration) *Bus {
	t.Helper()
	server := must[*Server](t)(StartServer(t.TempDir(), "", Access{}))
	t.Cleanup(server.Close)
	bus := must[*Bus](t)(server.Connect(t.Context(), lease))
	t.Cleanup(bus.Close)
	return bus
}

func TestOneOfManyClaimsWins(t *testing.T) {
	bus := newBus(t, 0)
	check(t, bus.CreateTask(t.Context(), "r", Task{State: TaskQueued}))
	var winners atomic.Int32
	var rivals sync.WaitGroup
	for range 16 {
		rivals.Go(func() {
			claim, _, err := bus.ClaimTask(t.Context(), Ticket{Run: "r"}, "e")
			if err == nil {
				winners.Add(1)
				claim.Release()
			} else if !errors.Is(err, ErrTaken) {
				t.Error(err)
			}
		})
	}
	if rivals.Wait(); winners.Load() != 1 {
		t.Errorf("%d claims won", winners.Load())
	}
}

func TestARevisedTaskFencesItsHolder(t *testing.T) {
	bus, ctx := newBus(t, 2*time.Second), t.Context()
	check(t, bus.CreateTask(ctx, "r", Task{State: TaskQueued}))
	claim, seen, err := bus.ClaimTask(ctx, Ticket{Run: "r"}, "e")
	check(t, err)
	defer claim.Release()
	stop := func(task *Task) { task.State = TaskStopped }
	outdated := Task{State: TaskQueued}
	if task := must[Task](t)(bus.ReviseTask(ctx, "r", outdated, stop)); task.State != TaskRunning {
		t.Fatalf("a revision from an old view made the task %s", task.State)
	}
	must[Task](t)(bus.ReviseTask(ctx, "r", seen, stop))
	_, readErr := claim.Read(ctx)
	if err := claim.Update(ctx, func(task *Task) { task.State = TaskSucceeded }); !errors.Is(err, ErrLost) || !errors.Is(readErr, ErrLost) {
		t.Errorf("the stale holder's update gave %v and its read %v", err, readErr)
	}
	<-claim.Context().Done()
}

func TestAnOrphanedRunIsQueuedOnce(t *testing.T) {
	bus, ctx := newBus(t, 0), t.Context()
	queued := func() uint64 {
		check(t, bus.RequeueOrphans(ctx, "g"))
		info, err := bus.runs.Info(ctx)
		check(t, err)
		return info.State.Msgs
	}
	run := Run{Status: Status{ID: "r"}, Group: "g"}
	check(t, bus.Submit(ctx, run))
	if n := queued(); n != 1 {
		t.Fatalf("%d tickets for a waiting run", n)
	}
	ticket, ack, err := must[*Queue](t)(bus.RunQueue(ctx, "g")).Next(ctx, time.Minute)
	check(t, err)
	claim, _, err := bus.ClaimRun(ctx, ticket.Run)
	check(t, err)
	if ack(); queued() != 0 {
		t.Error("a held run was queued")
	}
	if claim.Release(); queued() != 1 {
		t.Error("an orphan was not queued")
	}
}

func TestLockExcludes(t *testing.T) {
	bus := newBus(t, 0)
	unlock := must[func()](t)(bus.Lock(t.Context(), "/a folder/*"))
	soon, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := bus.Lock(soon, "/a folder/*"); err == nil {
		t.Error("locked twice")
	}
	unlock()
	must[func()](t)(bus.Lock(t.Context(), "/a folder/*"))()
}

func TestBlobsMayPassTheMessageLimit(t *testing.T) {
	bus, want := newBus(t, 0), strings.Repeat("数据", 600_000)
	blob := must[Blob](t)(PutBlob(t.Context(), bus, "r", want))
	if got := must[string](t)(GetBlob[string](t.Context(), bus, blob)); got != want {
		t.Errorf("got back %d bytes of %d", len(got), len(want))
	}
}

func TestDoors(t *testing.T) {
	if _, err := StartServer(t.TempDir(), ":0", Access{}); err == nil || !strings.Contains(err.Error(), "DRAY_NATS_TOKEN") {
		t.Errorf("listening everywhere without a token gave %v", err)
	}
	server := must[*Server](t)(StartServer(t.TempDir(), "127.0.0.1:0", Access{Token: "right"}))
	defer server.Close()
	if _, err := Connect(t.Context(), Options{URL: server.URL(), Access: Access{Token: "wrong"}}); err == nil || !strings.Contains(err.Error(), "refused the login") {
		t.Errorf("a wrong token gave %v", err)
	}
	must[*Bus](t)(Connect(t.Context(), Options{URL: server.URL(), Access: Access{Token: "right"}})).Close()
	if _, err := StartServer(t.TempDir(), strings.TrimPrefix(server.URL(), "nats://"), Access{}); err == nil {
		t.Error("two servers listen on one port")
	}
	for version, ok := range map[string]bool{"2.9.10": false, "2.12.4": false, "2.14.0": true, "3.0.0": true} {
		if err := checkServerVersion(version); (err == nil) != ok {
			t.Errorf("server %s: %v", version, err)
		}
	}
}

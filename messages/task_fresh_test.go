package messages

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
	"time"
)

// Two tasks go through the same steps. One is claimed and updated from known versions, and the other is read each time.
func TestKnownVersionsDoWhatReadingDoes(t *testing.T) {
	bus, ctx := newBus(t, 0), t.Context()
	for seed := range 40 {
		play := func(run string, reads bool) (history []string) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			queued := Task{Index: seed, State: TaskQueued, Split: []byte(`{"label":"<é>"}`)}
			ticket := must[Ticket](t)(bus.CreateFreshTask(ctx, run, 1, queued))
			ticket = must[Ticket](t)(decode[Ticket](must[[]byte](t)(encode(ticket))))
			if reads {
				ticket.Fresh = FreshTask{}
			}
			var claims []*Claim[Task]
			for step := range 8 {
				var err error
				switch kind := random.IntN(4); {
				case kind == 0:
					state := []TaskState{TaskQueued, TaskStopped}[random.IntN(2)]
					seen := must[Task](t)(bus.Task(ctx, run, seed))
					_, err = bus.ReviseTask(ctx, run, seen, func(task *Task) { task.State = state })
				case kind == 1 || claims == nil:
					var claim *Claim[Task]
					claim, _, err = bus.ClaimTask(ctx, ticket, "e")
					if err == nil {
						claim.Release()
						claims = append(claims, claim)
					}
				default:
					claim := claims[random.IntN(len(claims))]
					if reads {
						claim.written.Store(&version{})
					}
					err = claim.Update(ctx, func(task *Task) { task.Counts.Read += int64(step) })
				}
				task := must[Task](t)(bus.Task(ctx, run, seed))
				history = append(history, fmt.Sprint(err, task.State, task.Term, task.Counts, string(task.Split)))
			}
			return history
		}
		if fast, plain := play("fast", false), play("plain", true); !reflect.DeepEqual(fast, plain) {
			t.Fatalf("seed %d:\n%q\n%q", seed, fast, plain)
		}
	}
}

func TestAFreshTaskIsClaimedAndEndedInFourRequests(t *testing.T) {
	bus, ctx := newBus(t, 0), t.Context()
	queue := must[*Queue](t)(bus.TaskQueue(ctx, "g"))
	offered := must[Ticket](t)(bus.CreateFreshTask(ctx, "r", 1, Task{State: TaskQueued}))
	bus.OfferTicket(laneOf("g", false), offered)
	ticket, ack, err := queue.Next(ctx, outagePatience)
	check(t, err)
	ack()
	before := bus.conn.Stats().OutMsgs
	claim, _, err := bus.ClaimTask(ctx, ticket, "e")
	check(t, err)
	check(t, claim.Update(ctx, func(task *Task) { task.State = TaskSucceeded }))
	claim.Release()
	if sent := bus.conn.Stats().OutMsgs - before; sent != 4 {
		t.Errorf("it took %d", sent)
	}
	// The release has no answer to wait for. Left alone, the lease would outlast this.
	for deadline := time.Now().Add(bus.lease / 2); must[bool](t)(bus.TaskHeld(ctx, "r", 0)); {
		if time.Now().After(deadline) {
			t.Fatal("the lease is still held")
		}
	}
	if _, _, err := bus.ClaimTask(ctx, ticket, "e"); !errors.Is(err, ErrTaken) {
		t.Errorf("the same ticket again gave %v", err)
	}
}

func TestAnEventStandsOnlyForAPlainSuccess(t *testing.T) {
	plain := Task{Index: 3, Term: 2, State: TaskSucceeded, Counts: Counts{Read: 7}, Receipt: []byte(`{"a":"é"}`)}
	event := must[Event](t)(decode[Event](must[[]byte](t)(encode(EventOf(plain)))))
	if told, ok := event.Success(); !ok || !reflect.DeepEqual(told, plain) {
		t.Errorf("the event tells %+v, %t", told, ok)
	}
	for _, task := range []Task{
		{State: TaskStopped},
		{State: TaskSucceeded, Warnings: []string{"w"}},
		{State: TaskSucceeded, Receipt: make([]byte, maxCopied+1)},
	} {
		if _, ok := EventOf(task).Success(); ok {
			t.Errorf("an event stands for a %s task with the warnings %q", task.State, task.Warnings)
		}
	}
}

func TestAWaitingPullIsAnIdleExecutor(t *testing.T) {
	bus, lane := newBus(t, 0), laneOf("g", false)
	queue := must[*Queue](t)(bus.TaskQueue(t.Context(), "g"))
	if idle := bus.IdleExecutors(t.Context(), lane); idle != 0 {
		t.Errorf("%d are idle before any pulls", idle)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var pulling sync.WaitGroup
	defer pulling.Wait()
	defer cancel()
	pulling.Go(func() { _, _, _ = queue.Next(ctx, time.Hour) })
	for bus.IdleExecutors(ctx, lane) != 1 {
		time.Sleep(time.Millisecond)
	}
}

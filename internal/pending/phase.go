package pending

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dray-sync/dray/internal/lazy"
)

const (
	checkEvery = 250 * time.Millisecond
	// leaveAfter is how long work that only reads may take to stop.
	leaveAfter = 5 * time.Second
)

// Phase is a step of a run other than a task, such as planning, and its limits.
type Phase struct {
	// Doing is as "planning".
	Doing string
	// Timeout bounds all its tries together, and Stall a server's silence in one. Zero is no limit.
	Timeout, Stall time.Duration
	// RollsForward keeps Timeout and Veto from ending it until the work calls [MayStop].
	RollsForward bool
	// OnlyReads lets work that cannot be interrupted, as on a dead mount, be left behind.
	OnlyReads bool
	// Tell gets what the phase waits for whenever that changes, and "" when the wait is over. It is called only
	// while a try is under way.
	Tell func(text string)
	// Veto, if set, is asked now and then, and ends the phase with an error. It is told for how long no server that
	// the work has called has answered or been seen at work.
	Veto func(unanswered time.Duration) error
}

// Running is a phase that has begun.
type Running struct {
	Phase
	ctx     context.Context
	stop    context.CancelCauseFunc
	watch   *Watch
	checker sync.WaitGroup
	mayStop atomic.Bool

	mu sync.Mutex
	// stopTry is set during a try.
	stopTry context.CancelCauseFunc
	told    string
	// ended is why the phase was cut short, and failed the error of the last try that ended by itself.
	ended, failed error
}

// Cut is the error of a phase that its timeout or its veto has ended.
type Cut struct{ error }

func (c Cut) Unwrap() error { return c.error }

type runningKey struct{}

// MayStop says that the rest of a commit can be cut short, and later resumed.
func MayStop(ctx context.Context) {
	if r, ok := ctx.Value(runningKey{}).(*Running); ok {
		r.mayStop.Store(true)
	}
}

// Begin starts the phase's clock. The context ends when the phase must. End must follow.
func (p Phase) Begin(ctx context.Context) (context.Context, *Running) {
	r := &Running{Phase: p}
	r.mayStop.Store(!p.RollsForward)
	ctx, r.watch = Start(context.WithValue(ctx, runningKey{}, r), p.Timeout, p.Stall)
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.checker.Go(r.check)
	return r.ctx, r
}

// Run is for a phase that has one try. If it is cut short, its error is [Cut].
func (p Phase) Run(ctx context.Context, work func(context.Context) error) error {
	_, r := p.Begin(ctx)
	err := r.Try(work)
	if cause := r.End(); err != nil && cause != nil {
		return Cut{cause}
	}
	return err
}

// End returns why the phase was cut short, if it was.
func (r *Running) End() error {
	r.stop(nil)
	r.checker.Wait()
	r.watch.Close()
	return r.ended
}

// Try does the work once. If a server stays silent, it fails with an error that is worth another try.
func (r *Running) Try(work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(r.ctx)
	defer stop(nil)
	r.mu.Lock()
	r.stopTry = stop
	r.mu.Unlock()

	err := r.await(ctx, work)
	if err != nil && ctx.Err() != nil && r.ctx.Err() == nil {
		err = context.Cause(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tell("")
	r.stopTry, r.failed = nil, err
	return err
}

func (r *Running) await(ctx context.Context, work func(context.Context) error) error {
	if !r.OnlyReads {
		return work(ctx)
	}
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(leaveAfter):
		return ctx.Err()
	}
}

func (r *Running) tell(text string) {
	if text != r.told && r.Tell != nil {
		r.Tell(text)
	}
	r.told = text
}

func (r *Running) check() {
	ticks := time.NewTicker(checkEvery)
	defer ticks.Stop()
	began := time.Now()
	heard, answered := int64(0), began
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-ticks.C:
		}
		wait := r.watch.Check()
		if now := r.watch.heard.Load(); now != heard || wait.Sight.State == Working {
			heard, answered = now, time.Now()
		}
		r.heed(wait, time.Since(answered))
		if err := r.mustEnd(wait, time.Since(began), time.Since(answered)); err != nil {
			r.ended = err
			r.stop(err)
		}
	}
}

// heed tells of a wait, and ends a try whose server is silent.
func (r *Running) heed(wait Wait, quiet time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	still := r.watch.Stillness(quiet)
	switch {
	case r.stopTry == nil:
	case r.Stall > 0 && wait.Silence >= r.Stall:
		r.stopTry(fmt.Errorf("the server was silent for setting.stallTimeout (%s) while %s: "+
			"check the network, or raise the key", r.Stall, r.describe(wait)))
	case wait.Long:
		r.tell(r.describe(wait))
	case still > 0 && wait.For == 0:
		r.tell(Join(fmt.Sprintf("still %s after %s", r.Doing, still), wait.doing, wait.String()))
	default:
		r.tell("")
	}
}

func (r *Running) describe(wait Wait) string { return Join(r.Doing, wait.doing, wait.String()) }

var toldWait = lazy.Regexp(`^still |: (has waited \S+|waiting) for `)

// StandsStill reports whether a text that a phase has told is of a wait in which no server is seen at work.
func StandsStill(told string) bool {
	return toldWait().MatchString(told) && !strings.Contains(told, atWork)
}

func (r *Running) mustEnd(wait Wait, age, quiet time.Duration) error {
	switch {
	case !r.mayStop.Load():
		return nil
	case r.Timeout > 0 && age >= r.Timeout:
		return r.timedOut(wait)
	case r.Veto == nil:
		return nil
	case !r.watch.dialed.Load():
		quiet = 0
	}
	return r.Veto(quiet)
}

func (r *Running) timedOut(wait Wait) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := Join(fmt.Sprintf("%s took longer than setting.timeout (%s)", r.Doing, r.Timeout), wait.doing, wait.String())
	if r.failed != nil {
		text += "; its last try had failed: " + r.failed.Error()
	}
	return fmt.Errorf("%s: mend what holds it up, or raise the key", text)
}

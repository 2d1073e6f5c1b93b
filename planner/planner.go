// Package planner leads runs through their life: it validates and splits a job,
// dispatches its tasks and commits. Any number of planners may run, and one can
// take over from another at any step. [messages.Run.Next] decides the steps, and
// a strategy for each kind of run carries them out.
//
// Deprecated: Only Dray needs this package. Write plugins with package engine, and run them with cli.Main.
package planner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/messages"
)

// sweepEvery is how often the records are read again, in case a hint was lost
// or a holder died.
const sweepEvery = time.Second

// Config is what a planner needs. Every field is required up to Stdout.
type Config struct {
	Bus    *messages.Bus
	Loader job.Loader
	Groups []string
	// Lock keeps two runs from committing to one target at once. On a fleet it
	// is Bus.Lock; embedded runs share no NATS, and need another.
	Lock func(ctx context.Context, target string) (unlock func(), err error)
	Log  *slog.Logger
	// Stdout takes what writers print.
	Stdout io.Writer
	// Shelf is the bus's by default.
	Shelf messages.Shelf
	// Retention is how long a run is kept once it is over. Zero keeps it for ever.
	Retention time.Duration
	// Schedules has the planner fire the stored jobs of its groups.
	Schedules bool
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// RunTask makes one attempt at a task in this process, and hands it back when ctx ends.
	// Without it, a job is refused whose snapshot no other process can read.
	RunTask func(ctx context.Context, ticket messages.Ticket, held job.Snapshots)
	// HoldStream keeps a job's stream from the runs of other planners that share no NATS with this one, or fails with
	// [messages.ErrTaken]. A fleet needs none.
	HoldStream func(job string) (release func(), err error)

	scheduler *scheduler.Scheduler
	metrics   metrics
	// seat is set in the copy that a run and its children have.
	seat *seat
}

func (c Config) withDefaults() *Config {
	c.metrics = newMetrics(c.Metrics, c.Groups)
	if c.Shelf == nil {
		c.Shelf = c.Bus.Shelf()
	}
	c.scheduler = scheduler.New(scheduler.Config{Bus: c.Bus, Loader: c.Loader, Groups: c.Groups, Log: c.Log})
	return &c
}

// Planner takes the runs of its groups.
type Planner struct {
	config Config
	queues map[string]*messages.Queue
}

// New opens the groups' queues. Call Run next.
func New(ctx context.Context, config Config) (*Planner, error) {
	p := &Planner{config: *config.withDefaults(), queues: map[string]*messages.Queue{}}
	for _, group := range config.Groups {
		queue, err := config.Bus.RunQueue(ctx, group)
		if err != nil {
			return nil, fmt.Errorf("join group %s: %w", group, err)
		}
		p.queues[group] = queue
	}
	return p, nil
}

// Run leads runs until ctx ends, and then leaves them to other planners.
func (p *Planner) Run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { p.config.Bus.ExpireLeases(ctx) })
	work.Go(func() { p.config.Bus.ExpirePulls(ctx) })
	if p.config.Schedules {
		work.Go(func() { p.config.scheduler.Run(ctx) })
		work.Go(func() { p.config.watchIdleStreams(ctx) })
	}
	for group, queue := range p.queues {
		seats := newSeats()
		work.Go(func() { p.pull(ctx, queue, seats, &work) })
		work.Go(func() { p.watch(ctx, group, seats, &work) })
		if p.config.Retention > 0 {
			work.Go(func() { p.expire(ctx, group) })
		}
	}
	work.Wait()
}

func (p *Planner) pull(ctx context.Context, queue *messages.Queue, seats *seats, work *sync.WaitGroup) {
	for seats.awaitFree(ctx) {
		ticket, ack, err := queue.Next(ctx, 2*sweepEvery)
		switch {
		case err == nil:
			seat := seats.take()
			work.Go(func() { p.take(ctx, ticket.Run, seat, ack) })
		case !errors.Is(err, messages.ErrNotFound):
			p.config.Log.Warn("cannot pull a run", "error", err)
			wait.Pause(ctx, sweepEvery)
		}
	}
}

// watch requeues a group's orphans. While runs wait for seats, it lets the urgent ones pass them.
func (p *Planner) watch(ctx context.Context, group string, usual *seats, work *sync.WaitGroup) {
	const mostUrgent = 1024
	urgent := make(chan string, mostUrgent)
	work.Go(func() {
		p.config.Bus.WatchRuns(ctx, group, func(id string) {
			select {
			case urgent <- id:
			default: // It keeps its place in the queue.
			}
		}, func(err error) { p.config.Log.Warn("cannot look for orphaned runs", "error", err) })
	})
	seats := newSeats()
	seats.lax = true
	for seats.awaitFree(ctx) {
		select {
		case <-ctx.Done():
		case id := <-urgent:
			if usual.areBehind() && p.isUrgent(ctx, group, id) {
				seat := seats.take()
				work.Go(func() { p.take(ctx, id, seat, func() {}) })
			}
		}
	}
}

func (p *Planner) isUrgent(ctx context.Context, group, id string) bool {
	run, err := p.config.Bus.Run(ctx, id)
	if err != nil || run.Group != group {
		return false
	}
	if cancelled, _ := p.config.Bus.CancelRequested(ctx, id); cancelled { // The next sweep asks again.
		return !run.State.Final()
	}
	return run.Term > 0 || run.Ending != ""
}

func (p *Planner) take(ctx context.Context, id string, seat *seat, ack func()) {
	defer seat.leave()
	config := p.config
	config.seat = seat
	log := p.config.Log.With("run", id)
	claim, record, err := p.config.Bus.ClaimRun(ctx, id)
	if err == nil || errors.Is(err, messages.ErrTaken) {
		ack()
	}
	if err == nil {
		defer claim.Release()
		if record.Term > 1 && !record.State.Final() && record.Resuming == "" {
			log.Info("run taken over", "state", record.State)
		}
		err = newRun(&config, claim, record).lead(ctx)
	}
	if err != nil && !errors.Is(err, messages.ErrTaken) && ctx.Err() == nil {
		log.Warn("left the run to be taken over", "error", err)
	}
}

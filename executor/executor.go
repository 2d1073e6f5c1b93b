// Package executor runs tasks: it pulls one whenever it has a free channel,
// moves its rows and reports. It keeps nothing on disk.
package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// Config is what an executor needs. Every field is required, but for Drain.
type Config struct {
	Bus    *messages.Bus
	Loader job.Loader
	Groups []string
	// Channels is the most tasks that it runs at once.
	Channels int
	// Drain is how long its tasks may go on once it is told to stop. Those that
	// are not done by then are handed back, and spend no attempt.
	Drain time.Duration
	Log   *slog.Logger
	// Stdout takes what streamwriter prints.
	Stdout io.Writer
}

// Executor is a group of channels.
type Executor struct {
	config Config
	name   string
	jobs   jobCache
	queues []*messages.Queue
	leaves []func()
	// busy holds a token for each channel in use.
	busy chan struct{}
}

// New joins the executor to its groups. Call Run next.
func New(ctx context.Context, config Config) (*Executor, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	e := &Executor{config: config, name: fmt.Sprintf("%s/%d", host, os.Getpid()), busy: make(chan struct{}, config.Channels)}
	for _, group := range config.Groups {
		if err := e.join(ctx, group); err != nil {
			e.leave()
			return nil, fmt.Errorf("join group %s: %w", group, err)
		}
	}
	return e, nil
}

func (e *Executor) join(ctx context.Context, group string) error {
	queue, err := e.config.Bus.TaskQueue(ctx, group)
	if err != nil {
		return err
	}
	leave, err := e.config.Bus.Join(ctx, group, e.answer)
	if err != nil {
		return err
	}
	e.queues, e.leaves = append(e.queues, queue), append(e.leaves, leave)
	return nil
}

func (e *Executor) leave() {
	for _, leave := range e.leaves {
		leave()
	}
}

func (e *Executor) answer(probe messages.Probe) messages.ProbeReply {
	for _, file := range probe.Files {
		info, err := os.Stat(file.Path)
		// Network file systems differ in how finely they keep times.
		if err != nil || info.Size() != file.Size || info.ModTime().Unix() != file.Modified.Unix() {
			return messages.ProbeReply{Executor: e.name, Unseen: file.Path}
		}
	}
	return messages.ProbeReply{Executor: e.name}
}

// Run pulls tasks until ctx ends, and then drains.
func (e *Executor) Run(ctx context.Context) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	var pullers, attempts sync.WaitGroup
	for _, queue := range e.queues {
		pullers.Go(func() { e.pull(ctx, working, queue, &attempts) })
	}
	pullers.Wait()
	e.leave()
	defer time.AfterFunc(e.config.Drain, interrupt).Stop()
	attempts.Wait()
}

func (e *Executor) pull(ctx, working context.Context, queue *messages.Queue, attempts *sync.WaitGroup) {
	// A pull holds a channel, so an idle group must soon give the others a turn.
	wait := 2 * time.Second
	if len(e.queues) > 1 {
		wait = 250 * time.Millisecond
	}
	queue.Serve(ctx, e.busy, wait, attempts, e.config.Log, func(ticket messages.Ticket, ack func()) { e.take(working, ticket, ack) })
}

func (e *Executor) take(ctx context.Context, ticket messages.Ticket, ack func()) {
	log := e.config.Log.With("run", ticket.Run, "task", ticket.Task)
	claim, record, err := e.config.Bus.ClaimTask(ctx, ticket, e.name)
	if err != nil && !errors.Is(err, messages.ErrTaken) {
		log.Warn("cannot claim a task", "error", err)
		return
	}
	if ack(); err != nil {
		return
	}
	a := &attempt{executor: e, bus: e.config.Bus, run: ticket.Run, record: record, claim: claim, log: log}
	a.make(ctx)
}

// Package hooks is what follows a run: the service that takes hook calls from
// their queue, and the hooks themselves.
//
// Deprecated: Only Dray needs this package. Write plugins with package engine, and run them with cli.Main.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/dray-sync/dray/internal/plainjson"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

const (
	// callsAtOnce is for each group. Calls mostly wait for others.
	callsAtOnce   = 32
	maxErrorBytes = 8 << 10
	maxWarnings   = 20
)

// Config is what a service needs. Every field is required, but for Drain and Metrics.
type Config struct {
	Bus    *messages.Bus
	Loader job.Loader
	Groups []string
	// Drain is how long calls may go on once the service is told to stop. Those
	// that are not done by then are handed back, and spend no attempt.
	Drain time.Duration
	Log   *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Service makes one attempt at each call that it takes. The run's planner decides on the next.
type Service struct {
	Config
	queues          []*messages.Queue
	calls, failures prometheus.Counter
}

// New opens the groups' queues. Call Run next.
func New(ctx context.Context, config Config) (*Service, error) {
	s, factory := &Service{Config: config}, promauto.With(config.Metrics)
	s.calls = factory.NewCounter(prometheus.CounterOpts{Name: "dray_hook_calls_total", Help: "Attempts at hooks."})
	s.failures = factory.NewCounter(prometheus.CounterOpts{Name: "dray_hook_failures_total", Help: "Attempts at hooks that failed."})
	for _, group := range config.Groups {
		queue, err := config.Bus.CallQueue(ctx, group)
		if err != nil {
			return nil, fmt.Errorf("join group %s: %w", group, err)
		}
		s.queues = append(s.queues, queue)
	}
	return s, nil
}

// Run takes calls until ctx ends, and then drains.
func (s *Service) Run(ctx context.Context) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	var pullers, attempts sync.WaitGroup
	for _, queue := range s.queues {
		pullers.Go(func() {
			queue.Serve(ctx, make(chan struct{}, callsAtOnce), 2*time.Second, &attempts, s.Log,
				func(ticket messages.Ticket, ack func()) { s.take(working, ticket, ack) })
		})
	}
	pullers.Wait()
	defer time.AfterFunc(s.Drain, interrupt).Stop()
	attempts.Wait()
}

func (s *Service) take(working context.Context, ticket messages.Ticket, ack func()) {
	log := s.Log.With("run", ticket.Run, "call", ticket.Call)
	claim, call, err := s.Bus.ClaimCall(working, ticket)
	if err != nil && !errors.Is(err, messages.ErrTaken) {
		log.Warn("cannot claim a hook call", "error", err)
		return
	}
	if ack(); err != nil {
		return
	}
	ctx, stop := context.WithCancel(claim.Context())
	defer stop()
	defer context.AfterFunc(working, stop)()

	var warnings []string
	log.Info("hook called")
	failure := s.attempt(ctx, ticket.Run, claim, call, job.Host{Log: log, Stdout: io.Discard, Warn: func(text string) {
		warnings = append(warnings, text)
	}})
	log.Info("hook ended", "error", failure)
	if s.calls.Inc(); failure != nil && ctx.Err() == nil {
		s.failures.Inc()
	}
	err = claim.Update(claim.Context(), func(call *messages.Call) {
		call.Warnings = warnings[:min(len(warnings), maxWarnings)]
		record(call, failure, ctx.Err() != nil)
	})
	if claim.Release(); err != nil {
		log.Warn("the call's outcome was not recorded, so it will be made again", "error", err)
	}
	s.Bus.PublishEvent(ticket.Run, messages.Event{Task: -1})
}

func record(call *messages.Call, failure error, interrupted bool) {
	call.State, call.Fault, call.Error, call.Outage = messages.TaskStopped, messages.FaultPassing, fmt.Sprintf("%.*v", maxErrorBytes, failure), 0
	outage, isOutage := errors.AsType[*engine.Outage](failure)
	switch {
	case failure == nil:
		call.State, call.Fault, call.Error = messages.TaskSucceeded, "", ""
	case interrupted:
		call.Fault = messages.FaultInterrupted
	case errors.As(failure, new(unloadable)):
		call.Fault = messages.FaultUnloadable
	case engine.IsPermanent(failure):
		call.Fault = messages.FaultPermanent
	case isOutage:
		call.Outage = outage.Lasts
	}
}

// unloadable is the error of a hook that cannot be called here at all.
type unloadable struct{ error }

// load finds a call's hook. One that tells of a failure needs nothing else of its job to be in order.
func (s *Service) load(submission job.Submission, call messages.Call) (*job.Job, job.Hook, error) {
	j, err := s.Loader.Load(submission)
	switch {
	case err == nil && call.Place == 0:
		return j, j.Hooks[call.Hook], nil
	case err != nil && (call.Summary.State == messages.RunSucceeded || !engine.IsPermanent(err)):
		return nil, job.Hook{}, err
	case err != nil:
		j = s.Loader.LoadHooks(submission)
	}
	at := slices.IndexFunc(j.Hooks, func(h job.Hook) bool { return h.Place == call.Place })
	if at < 0 {
		reason := cmp.Or(err, errors.New("the job does not have it here"))
		return nil, job.Hook{}, unloadable{fmt.Errorf("%s was not called: %w", call.Label, reason)}
	}
	return j, j.Hooks[at], nil
}

func (s *Service) attempt(ctx context.Context, id string, claim *messages.Claim[messages.Call], call messages.Call, host job.Host) error {
	run, err := s.Bus.Run(ctx, id)
	if err != nil {
		return err
	}
	submission, err := messages.GetBlob[job.Submission](ctx, s.Bus, run.Submission)
	if err != nil {
		return err
	}
	j, hook, err := s.load(submission, call)
	if err != nil {
		return err
	}
	env, err := j.Env(host, nil)
	if err != nil {
		return err
	}
	if call.IsQuestion {
		return s.answer(ctx, run.Plan, claim, hook, env)
	}
	made := &engine.HookCall{
		Key: id + "-" + call.Name, Summary: plainjson.Encode(call.Summary),
		Variables: j.PublicVariables(), Done: call.Done,
	}
	made.Elapsed = call.Elapsed
	made.Advance = func(ctx context.Context, done int) error {
		return claim.Update(ctx, func(call *messages.Call) { call.Done = done })
	}
	if run.Folders != (messages.Blob{}) && run.Ending == messages.RunSucceeded {
		plan, err := messages.GetBlob[*job.Plan](ctx, s.Bus, run.Plan)
		if err != nil {
			return err
		}
		made.Path, made.Target = plan.Target.Folder, &plan.Target
		if made.Folders, err = messages.GetBlob[[]string](ctx, s.Bus, run.Folders); err != nil {
			return err
		}
	}
	if made.Path != "" && run.FileCounts != (messages.Blob{}) {
		made.Counts, err = messages.GetBlob[map[string]engine.FileCount](ctx, s.Bus, run.FileCounts)
		if err != nil {
			return err
		}
	}
	return hook.Call(ctx, env, made)
}

// answer records a hook's objection to a run that has yet to write.
func (s *Service) answer(
	ctx context.Context, stored messages.Blob, claim *messages.Claim[messages.Call], hook job.Hook, env *engine.Env,
) error {
	plan, err := messages.GetBlob[*job.Plan](ctx, s.Bus, stored)
	if err != nil {
		return err
	}
	objection := hook.Veto(ctx, env, &plan.Target)
	if objection == nil {
		return nil
	}
	return claim.Update(ctx, func(call *messages.Call) { call.Objection = fmt.Sprintf("%.*v", maxErrorBytes, objection) })
}

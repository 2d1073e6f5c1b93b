package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/executor"
	"github.com/dray-sync/dray/hooks"
	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

// drainTime ends before the 30 seconds after which Kubernetes kills a process.
const drainTime = 20 * time.Second

// roles says what one process runs.
type roles struct {
	bus            *messages.Bus
	groups         []string
	planner, hooks bool
	// fleet says that others can listen to the bus.
	fleet bool
	// channels is zero for no executor.
	channels int
	drain    time.Duration
	lock     func(ctx context.Context, target string) (func(), error)
	log      *slog.Logger
	stdout   io.Writer
}

// startRoles runs the roles until stop, which waits for them. The planner stops
// last, so that it hears how the tasks and calls ended.
func (a *app) startRoles(ctx context.Context, r roles) (stop func(), err error) {
	loader := a.loader(nil)
	if r.fleet {
		loader = a.loader(r.bus.Announce)
	}
	var workers []func(context.Context)
	leader := func(context.Context) {}
	if r.hooks {
		s, err := hooks.New(ctx, hooks.Config{Bus: r.bus, Loader: loader, Groups: r.groups, Drain: r.drain, Log: r.log})
		if err != nil {
			return nil, err
		}
		workers = append(workers, s.Run)
	}
	if r.planner {
		p, err := planner.New(ctx, planner.Config{Bus: r.bus, Loader: loader, Groups: r.groups, Lock: r.lock, Log: r.log, Stdout: r.stdout})
		if err != nil {
			return nil, err
		}
		leader = p.Run
	}
	if r.channels > 0 {
		e, err := executor.New(ctx, executor.Config{
			Bus: r.bus, Loader: loader, Groups: r.groups, Channels: r.channels, Drain: r.drain, Log: r.log, Stdout: r.stdout,
		})
		if err != nil {
			return nil, err
		}
		workers = append(workers, e.Run)
	}
	stopWorkers, stopLeader := start(ctx, workers...), start(ctx, leader)
	return func() {
		stopWorkers()
		stopLeader()
	}, nil
}

func start(ctx context.Context, roles ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, run := range roles {
		running.Go(func() { run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// fleetFlags are the flags of the commands that serve a fleet.
type fleetFlags struct {
	groups   []string
	channels int
}

func (f *fleetFlags) register(cmd *cobra.Command, withExecutor bool) {
	cmd.Flags().StringSliceVar(&f.groups, "groups", nil, "the groups to serve (default DRAY_GROUPS, or default)")
	if withExecutor {
		cmd.Flags().IntVar(&f.channels, "channels", 0, "tasks at once (default DRAY_CHANNELS, or twice the cores)")
	}
}

// fleetRoles settles the flags against the environment.
func (a *app) fleetRoles(cmd *cobra.Command, f *fleetFlags, withPlanner bool) (roles, error) {
	r := roles{groups: a.settings.Groups, planner: withPlanner, drain: drainTime, log: a.logger(slog.LevelInfo), stdout: a.screen.stdout}
	if f.groups != nil {
		r.groups = f.groups
	}
	for _, group := range r.groups {
		if err := job.CheckGroup(group); err != nil {
			return r, exitError{exitBadFlag, err}
		}
	}
	if flag := cmd.Flags().Lookup("channels"); flag != nil {
		r.channels = *cmp.Or(a.settings.Channels, new(2*runtime.GOMAXPROCS(0)))
		if flag.Changed {
			r.channels = f.channels
		}
		if r.channels < 0 || r.channels == 0 && !withPlanner {
			return r, exitError{exitBadFlag, fmt.Errorf("an executor cannot have %d channels: set --channels or DRAY_CHANNELS to 1 or more", r.channels)}
		}
	}
	return r, nil
}

// serve runs the roles on a bus until ctx ends.
func (a *app) serve(ctx context.Context, r roles, bus *messages.Bus) error {
	r.bus, r.lock, r.fleet = bus, bus.Lock, true
	stop, err := a.startRoles(ctx, r)
	if err != nil {
		return err
	}
	r.log.Info("ready", "groups", r.groups, "planner", r.planner, "hooks", r.hooks, "channels", r.channels)
	<-ctx.Done()
	stop()
	return nil
}

// roleCommand runs one role on the fleet's NATS.
func (a *app) roleCommand(use, short string) *cobra.Command {
	isPlanner := use == "planner"
	var f fleetFlags
	cmd := &cobra.Command{
		Use: use, Short: short, Args: arguments(0, 0, "flags only"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.fleetRoles(cmd, &f, isPlanner)
			if err != nil {
				return err
			}
			r.hooks = use == "hooks"
			var lease time.Duration
			if isPlanner {
				lease = a.settings.Lease
			}
			bus, err := a.connect(cmd.Context(), lease)
			if err != nil {
				return err
			}
			defer bus.Close()
			return a.serve(cmd.Context(), r, bus)
		},
	}
	f.register(cmd, use == "executor")
	return cmd
}

func (a *app) plannerCommand() *cobra.Command {
	return a.roleCommand("planner", "Plan and commit the runs of the fleet at DRAY_NATS_URL")
}

func (a *app) executorCommand() *cobra.Command {
	return a.roleCommand("executor", "Run tasks for the fleet at DRAY_NATS_URL")
}

func (a *app) hooksCommand() *cobra.Command {
	return a.roleCommand("hooks", "Call the hooks of the fleet at DRAY_NATS_URL")
}

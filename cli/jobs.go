package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/internal/service"
)

func (a *app) jobsCommand() *cobra.Command {
	cmd := commandGroup("jobs", "Store jobs on the fleet, to be started by cron and events", "one of its commands")
	cmd.AddCommand(a.putCommand(), a.revertCommand(), a.listJobsCommand(), a.showJobCommand(), a.triggerCommand(), a.backfillCommand(), a.watermarkCommand(),
		a.removeJobCommand(),
		a.jobCommand("disable", "Stop a job's cron, and hold back its events",
			func(ctx context.Context, js scheduler.Jobs, name string) (string, error) {
				return "is disabled", js.Disable(ctx, name, true)
			}),
		a.jobCommand("enable", "Start a job's cron from now, and run the events that were held back",
			func(ctx context.Context, js scheduler.Jobs, name string) (string, error) {
				return "is enabled", js.Disable(ctx, name, false)
			}),
		a.jobCommand("clear", "Drop the events and backfill runs that wait for a job",
			func(ctx context.Context, js scheduler.Jobs, name string) (string, error) {
				dropped, err := js.Clear(ctx, name)
				return "has dropped " + plural(int64(dropped), "firing"), err
			}),
	)
	cmd.AddCommand(a.exportCommand(), a.applyCommand())
	return cmd
}

// jobCommand does one thing to a job, and says what has become of it.
func (a *app) jobCommand(
	use, short string, do func(context.Context, scheduler.Jobs, string) (string, error),
) *cobra.Command {
	return &cobra.Command{
		Use: use + " NAME", Short: short, Args: arguments(1, 1, "one job's name"),
		RunE: a.onFleet(func(ctx context.Context, svc *service.Service, args []string) error {
			done, err := do(ctx, svc.Jobs(), args[0])
			if err == nil {
				fmt.Fprintf(a.screen.stdout, "Job %s %s.\n", printable(args[0]), done)
			}
			return err
		}),
	}
}

func (a *app) removeJobCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Short: "Remove a job and the firings that wait; its runs go on, and its watermarks stay",
		Args: arguments(1, 1, "one job's name"),
		RunE: a.onFleet(func(ctx context.Context, svc *service.Service, args []string) error {
			removed, err := svc.RemoveJob(ctx, svc.Jobs().NewIndex(), args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(a.screen.stdout, "Job %s is removed.\n", printable(args[0]))
			a.newReport().warnAll(removed.Warnings)
			return nil
		}),
	}
}

func (a *app) putCommand() *cobra.Command {
	var f jobFlags
	var replacing scheduler.Replacing
	var unset []string
	cmd := &cobra.Command{
		Use: "put JOB...", Short: "Store job files under their names", Args: arguments(1, 1<<20, "one or more job files"),
	}
	cmd.RunE = a.onFleet(func(ctx context.Context, svc *service.Service, args []string) (all error) {
		if unset != nil && !replacing.Any {
			return exitError{exitBadFlag, errors.New("--unset changes a stored job: add --overwrite")}
		}
		for _, location := range args {
			request, err := a.readRequest(cmd, &f, location)
			if err == nil && replacing.Any {
				request, err = svc.KeepVariables(ctx, request, unset)
			}
			if err == nil {
				err = a.store(ctx, svc, request, replacing)
			}
			all = errors.Join(all, err)
		}
		return all
	})
	cmd.Flags().BoolVar(&replacing.Any, "overwrite", false, "replace the job of that name, but keep its -p values")
	cmd.Flags().StringArrayVar(&unset, "unset", nil, "with --overwrite: drop the stored -p value of this name")
	return a.withJSON("print one JSON object a job", f.registerWithGroup(cmd))
}

func (a *app) store(ctx context.Context, svc *service.Service, r service.Request, replacing scheduler.Replacing) error {
	stored, warnings, err := svc.Store(ctx, r, "", replacing)
	a.newReport().warnAll(warnings)
	if errors.Is(err, scheduler.ErrJobExists) {
		return fmt.Errorf(`%w: replace it with --overwrite, or give this one another "name"`, err)
	} else if err != nil {
		return err
	}
	l, err := svc.Jobs().Describe(ctx, stored.StoredJob)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a.screen.stdout, l)
	}
	next := ""
	switch {
	case l.Disabled:
		next = ", and is disabled"
	case stored.Rules.Follow:
		next = "; it starts to follow now"
	case !l.Next.IsZero():
		next = "; it runs next at " + l.Next.Format(zonedLayout)
	}
	fmt.Fprintf(a.screen.stdout, "Job %s is stored as revision %d%s.\n", printable(l.Name), l.Revision, next)
	return nil
}

func (a *app) revertCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revert NAME REVISION", Short: "Store one of a job's last ten revisions again", Args: arguments(2, 2, "a job's name and a revision"),
		RunE: a.onFleet(func(ctx context.Context, svc *service.Service, args []string) error {
			request, err := svc.Revision(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.store(ctx, svc, request, scheduler.Replacing{Any: true})
		}),
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

func (a *app) resumeCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Call the hooks that a run has left, and follow it",
		Args:  arguments(1, 1, "one run id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			r := a.newReport(&f)
			status, err := a.resume(cmd.Context(), args[0], r)
			if err != nil {
				return err
			}
			return r.finish(status)
		},
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print the outcome as one JSON object")
	return cmd
}

func (a *app) resume(ctx context.Context, id string, r *report) (status messages.Status, err error) {
	if !messages.IsRunID(id) {
		return status, fmt.Errorf("%q is not a run id: a run's summary gives it", id)
	}
	if dir, _ := a.settings.dataPath("runs", id); a.settings.NATSURL == "" {
		if _, err := os.Stat(dir); err != nil {
			return status, fmt.Errorf("run %s has nothing to resume on this machine: it succeeded, or is on a fleet that DRAY_NATS_URL must name", id)
		}
	}
	err = a.withBus(ctx, id, func(bus *messages.Bus) error {
		run, err := bus.Run(ctx, id)
		switch {
		case errors.Is(err, messages.ErrNotFound):
			return fmt.Errorf("there is no run %s", id)
		case err != nil:
			return err
		case run.State == messages.RunHookFailed:
			if err := bus.Reopen(ctx, id); err != nil {
				return err
			}
		case run.State != messages.RunHooks && run.State != messages.RunSucceeded:
			return fmt.Errorf("run %s is %s, and only hooks can be resumed: run the job again", id, run.State)
		}
		return a.withOwnRoles(ctx, bus, run.Group, 0, r, func() (err error) {
			status, err = follow(ctx, planner.Client{Bus: bus}, id, r.show)
			return err
		})
	})
	return status, err
}

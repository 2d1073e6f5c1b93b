package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/internal/service"
)

func (a *app) backupCommand() *cobra.Command {
	how := service.BackingUp{Waiting: func(runs string) {
		fmt.Fprintf(a.screen.stderr, "Waiting for these runs to end, or to be cancelled: %s\n", runs)
	}}
	save := func(ctx context.Context, svc *service.Service, location string) (service.Contents, error) {
		return svc.Backup(ctx, location, a.connectionsOn(svc.Bus), how)
	}
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Save the fleet's jobs, connections, watermarks and history",
		Args: arguments(1, 1, "one file"),
		RunE: a.withBackup("Saved", save),
	}
	cmd.Flags().BoolVar(&how.Final, "final", false,
		"to move to a new fleet: first disable the jobs, wait for the runs, and take the watermarks away")
	return a.withJSON("print one JSON object", cmd)
}

func (a *app) restoreCommand() *cobra.Command {
	var how service.Restoring
	restore := func(ctx context.Context, svc *service.Service, location string) (service.Contents, error) {
		file, err := os.Open(location)
		if err != nil {
			return service.Contents{}, err
		}
		defer file.Close()
		return svc.Restore(ctx, file, a.connectionsOn(svc.Bus), how)
	}
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Fill a new fleet from a backup", Args: arguments(1, 1, "one file"),
		RunE: a.withBackup("Restored", restore),
	}
	flags := cmd.Flags()
	flags.BoolVar(&how.Latest, "latest", false, "no fleet has run anything since the backup: go on from where it stood")
	flags.BoolVar(&how.Enable, "enable", false, "the old fleet has stopped: start the jobs' cron from now")
	flags.BoolVar(&how.WithoutPasswords, "without-passwords", false, "accept connections that the fleet cannot open")
	return a.withJSON("print one JSON object", cmd)
}

// withBackup makes the action of a command that writes or reads a backup, and says what that holds.
func (a *app) withBackup(
	verb string, do func(context.Context, *service.Service, string) (service.Contents, error),
) action {
	onFleet := a.onFleet(func(ctx context.Context, svc *service.Service, args []string) error {
		c, err := do(ctx, svc, args[0])
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(a.screen.stdout, c)
		}
		fmt.Fprintf(a.screen.stdout, "%s %s, %s, the watermarks of %s and %s, as of %s.\n", verb,
			plural(int64(c.Jobs), "job"), plural(int64(c.Connections), "connection"),
			plural(int64(c.Watermarks), "job"), plural(int64(c.Runs), "run"), clock(c.Taken))
		a.newReport().warnAll(c.Warnings)
		return nil
	})
	return func(cmd *cobra.Command, args []string) error {
		if a.settings.NATSURL == "" {
			return service.ErrNoFleet
		}
		return onFleet(cmd, args)
	}
}

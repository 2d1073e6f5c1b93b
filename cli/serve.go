package cli

import (
	"cmp"

	"github.com/spf13/cobra"
)

func (a *app) serveCommand() *cobra.Command {
	var f fleetFlags
	var listen string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a listening NATS, a planner and an executor in one process",
		Args:  arguments(0, 0, "flags only"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.fleetRoles(cmd, &f, true)
			if err != nil {
				return err
			}
			dir, err := a.settings.makeDataDir("server")
			if err != nil {
				return err
			}
			bus, stop, err := a.startServer(cmd.Context(), dir, cmp.Or(listen, a.settings.NATSListen))
			if err != nil {
				return err
			}
			defer stop()
			return a.serve(cmd.Context(), r, bus)
		},
	}
	f.register(cmd, true)
	cmd.Flags().StringVar(&listen, "listen", "", "NATS's address (default DRAY_NATS_LISTEN, or 127.0.0.1:4222)")
	return cmd
}

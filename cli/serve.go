package cli

import (
	"cmp"

	"github.com/spf13/cobra"
)

func (a *app) serveCommand() *cobra.Command {
	var f fleetFlags
	var listen string
	var withHooks bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a listening NATS, a planner, an executor and a hook service in one process",
		Args:  arguments(0, 0, "flags only"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.fleetRoles(cmd, &f, true)
			if err != nil {
				return err
			}
			r.hooks = withHooks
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
	cmd.Flags().BoolVar(&withHooks, "hooks", true, "run a hook service; --hooks=false leaves the calls to dray hooks")
	return cmd
}

package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/console"
)

func (a *app) consoleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "console",
		Short: "Show the runs and executors of the fleet at DRAY_NATS_URL over HTTP",
		Args:  arguments(0, 0, "flags only"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, log := cmd.Context(), a.logger(slog.LevelInfo)
			bus, err := a.join(ctx, false, log)
			if err != nil {
				return err
			}
			defer bus.Close()
			listener, err := net.Listen("tcp", a.settings.HTTPListen)
			if err != nil {
				return fmt.Errorf("set DRAY_HTTP_LISTEN to a free host:port: %w", err)
			}
			token := a.settings.Token
			if token == "" {
				token = rand.Text()
				fmt.Fprintf(a.screen.stderr, "DRAY_TOKEN is not set, so until the console stops its token is %s\n", token)
			}
			server := &http.Server{Handler: console.Handler(bus, token), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute}
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			log.Info("ready", "url", "http://"+listener.Addr().String())
			if err := server.Serve(listener); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
}

package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/executor"
	"github.com/dray-sync/dray/messages"
)

// handBackPatience is how long a task's own process gets to hand it back.
const handBackPatience = 15 * time.Second

// isolate runs one task in a child, which ends when its stdin does: so also if this process is killed.
func (a *app) isolate(ctx context.Context, r roles, ticket messages.Ticket) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, self, "one-task", "--run", ticket.Run, "--task", strconv.Itoa(ticket.Task), "--own-server", r.ownURL, "--loglevel", a.logLevel)
	child.Args[0], child.Stdout, child.Stderr, child.WaitDelay = os.Args[0], os.Stdout, os.Stderr, handBackPatience
	lifeline, err := child.StdinPipe()
	if err != nil {
		return err
	}
	child.Cancel = lifeline.Close
	return child.Run()
}

func (a *app) oneTaskCommand() *cobra.Command {
	var ticket messages.Ticket
	var ownURL string
	cmd := &cobra.Command{
		Use: "one-task", Hidden: true, Args: arguments(0, 0, "flags only"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			go func() {
				_, _ = io.Copy(io.Discard, os.Stdin)
				cancel()
			}()
			o := messages.Options{URL: a.settings.NATSURL, Access: a.settings.access()}
			if ownURL != "" {
				o.URL, o.OwnServer = ownURL, true
			}
			bus, err := messages.Connect(ctx, o)
			if err != nil {
				return err
			}
			defer bus.Close()
			r := roles{bus: bus, fleet: true, log: bus.Logger(a.logger(slog.LevelInfo)), stdout: a.screen.stdout}
			executor.RunOne(ctx, a.executorConfig(r), ticket)
			return nil
		},
	}
	cmd.Flags().StringVar(&ticket.Run, "run", "", "")
	cmd.Flags().IntVar(&ticket.Task, "task", 0, "")
	cmd.Flags().StringVar(&ownURL, "own-server", "", "")
	return cmd
}

package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/connections"
	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

const maxStdinBytes = 64 << 10

// connectionsCommand is `dray connections`, with what its subcommands share.
type connectionsCommand struct{ *app }

func (a *app) connectionsCommand() *cobra.Command {
	c := &connectionsCommand{app: a}
	cmd := commandGroup("connections",
		`Keep databases' URLs and logins under names, for a job's "use": here, or on the fleet at DRAY_NATS_URL`,
		"one of put, ls, rm and test")
	cmd.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON object a connection")
	cmd.AddCommand(c.putCommand(), &cobra.Command{
		Use: "ls", Short: "List the connections, without their secrets",
		Args: arguments(0, 0, "flags only"), RunE: c.do(c.list),
	}, &cobra.Command{
		Use: "rm NAME", Short: "Remove a connection that no stored job uses",
		Args: arguments(1, 1, "a name"), RunE: c.do(c.remove),
	}, &cobra.Command{
		Use: "test NAME", Short: "Log in from this machine", Args: arguments(1, 1, "a name"), RunE: c.do(c.test),
	})
	return cmd
}

// do gives an action the fleet's connections or, if there is no fleet, this machine's.
func (c *connectionsCommand) do(
	act func(context.Context, service.Connections, []string) error,
) action {
	return func(cmd *cobra.Command, args []string) error {
		svc := service.Connections{Store: c.connections(), Loader: c.loader(nil)}
		if svc.Shared {
			bus, err := c.connect(cmd.Context(), messages.Options{})
			if err != nil {
				return err
			}
			defer bus.Close()
			svc.Store, svc.Bus = c.connectionsOn(bus), bus
		}
		return act(cmd.Context(), svc, args)
	}
}

func (c *connectionsCommand) putCommand() *cobra.Command {
	var given connections.Given
	var fromStdin bool
	cmd := &cobra.Command{
		Use:   "put NAME URL",
		Short: "Store a connection, or replace it. A URL of - is read from stdin",
		Example: "  dray connections put shop mysql://etl@db1:3306/shop --password-stdin\n" +
			"  dray connections put dw 'postgres://etl:${env:DW_PASSWORD}@db2/dw?sslmode=require'",
		Args: arguments(2, 2, "a name and a URL"),
		RunE: c.do(func(ctx context.Context, svc service.Connections, args []string) (err error) {
			switch given.URL = args[1]; {
			case given.URL == "-" && fromStdin:
				return exitError{exitBadFlag, errors.New("stdin can give the URL or the password, and not both")}
			case given.URL == "-":
				given.URL, err = c.readSecret(ctx, "URL")
			case fromStdin:
				given.Password, err = c.readSecret(ctx, "password")
			}
			if err != nil {
				return err
			}
			given.Dir, _ = os.Getwd() // Without it, a relative path is refused.
			return c.put(ctx, svc, args[0], given)
		}),
	}
	cmd.Flags().StringVar(&given.User, "user", "", "the user, if the URL has none")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false,
		"read the password from stdin, so that no process list shows it")
	return cmd
}

// readSecret reads stdin to its end, or one line from a terminal, which does not show it.
func (c *connectionsCommand) readSecret(ctx context.Context, what string) (string, error) {
	var data []byte
	var err error
	fd := int(os.Stdin.Fd())
	if state, notTerminal := term.GetState(fd); notTerminal == nil {
		fmt.Fprintf(c.screen.stderr, "The %s: ", what)
		// An interrupt must not leave the terminal without its echo.
		defer context.AfterFunc(ctx, func() { _ = term.Restore(fd, state) })()
		data, err = term.ReadPassword(fd)
		fmt.Fprintln(c.screen.stderr)
	} else {
		data, err = io.ReadAll(io.LimitReader(os.Stdin, maxStdinBytes))
	}
	if data = bytes.TrimRight(data, "\r\n"); err == nil && len(data) == 0 {
		err = fmt.Errorf("stdin has no %s", what)
	}
	return string(data), errors.Join(err, ctx.Err())
}

func (c *connectionsCommand) put(
	ctx context.Context, svc service.Connections, name string, given connections.Given,
) error {
	stored, err := svc.Put(ctx, name, given)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(c.screen.stdout, stored)
	}
	fmt.Fprintf(c.screen.stdout, "Stored %s: %s (password: %s).\n", name, oneLine(stored.URL), oneLine(stored.Password))
	if stored.MovedFrom != "" {
		fmt.Fprintf(c.screen.stdout, "It was %s. Watermarks follow the name: if the rows are others, reset them with "+
			"`dray jobs watermark JOB --reset`.\n", oneLine(stored.MovedFrom))
	}
	return nil
}

func (c *connectionsCommand) list(ctx context.Context, svc service.Connections, _ []string) error {
	all, err := svc.List(ctx)
	if err != nil {
		return err
	}
	return printList(c.screen.stdout, c.json, all, "NAME SYSTEM USER PASSWORD URL",
		func(l connections.Listing) []string {
			return []string{l.Name, l.System, l.User, l.Password, l.URL}
		})
}

func (c *connectionsCommand) remove(ctx context.Context, svc service.Connections, args []string) error {
	removed, err := svc.Remove(ctx, args[0])
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(c.screen.stdout, removed)
	}
	_, err = fmt.Fprintf(c.screen.stdout, "Removed %s.\n", removed.Name)
	return err
}

func (c *connectionsCommand) test(ctx context.Context, svc service.Connections, args []string) error {
	tested, err := svc.Test(ctx, args[0], job.Host{Log: c.logger(slog.LevelWarn), Stdout: io.Discard})
	if err != nil {
		return err
	}
	c.newReport().warnAll(tested.Warnings)
	if c.json {
		err = printJSON(c.screen.stdout, tested)
	} else if tested.OK {
		_, err = fmt.Fprintf(c.screen.stdout, "%s works: %s takes the login.\n", tested.Name, oneLine(tested.URL))
	}
	if !tested.OK {
		return fmt.Errorf("connection %s: %s", tested.Name, tested.Error)
	}
	return err
}

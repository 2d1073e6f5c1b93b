// Package cli is Dray's command line: flags, environment and wiring.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/hooks"
)

// The exit codes are datax.py's.
const (
	exitFailure     = 1
	exitBadFlag     = 2
	exitInterrupted = 143
	exitBadArgs     = 255
)

// version is set by the linker in `make dist`.
var version string

// exitError ends the program with a code, and with a message unless err is nil.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// app is what the commands share.
type app struct {
	plugins  engine.Plugins
	settings settings
	screen   *screen
	logLevel string
	json     bool
}

// Main runs the command that the process was started with, and returns its
// exit code. A first signal stops the command cleanly; a second exits at once.
func Main(plugins engine.Plugins) int {
	a := &app{plugins: plugins, screen: newScreen(os.Stdout, os.Stderr)}
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	// A closed pipe should fail the run, which cleans up, rather than kill it.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	go func() {
		<-signals
		fmt.Fprintln(a.screen.stderr, "Stopping. Interrupt again to quit at once.")
		interrupt()
		<-signals
		os.Exit(exitInterrupted)
	}()

	stopProfile, err := startProfile()
	if err == nil {
		err = a.command(filepath.Base(os.Args[0])).ExecuteContext(ctx)
		stopProfile()
	}
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitFailure, err}
	}
	if exit.err != nil {
		fmt.Fprintf(a.screen.stderr, "dray: %s\n", printable(exit.err.Error()))
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exit.code
}

func (a *app) command(calledAs string) *cobra.Command {
	root := a.runCommand("dray [flags] JOB", true)
	root.Short = "Dray moves bulk data between databases and files, from DataX job files"
	root.Long = root.Short + ".\n\n`dray JOB` stands in for datax.py: the same flags, exit codes and summary lines."
	root.Example = "  dray run examples/quickstart.json\n  dray copy orders.csv postgres://u:p@host/db\n" +
		"  dray template -r mysqlreader -w postgresqlwriter > job.json\n  dray check job.json"
	root.SilenceErrors, root.SilenceUsage, root.SuggestionsMinimumDistance = true, true, 2
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(version, info.Main.Version)
	}
	root.SetOut(a.screen.stdout)
	root.SetErr(a.screen.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitError{exitBadFlag, fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())}
	})
	root.PersistentFlags().StringVar(&a.logLevel, "loglevel", "", "debug, info, warn or error")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if _, known := logLevel(a.logLevel, 0); !known {
			return exitError{exitBadFlag, fmt.Errorf("--loglevel %q is not one of debug, info, warn and error", a.logLevel)}
		}
		a.settings, err = loadSettings(cmd.Context())
		return err
	}
	root.AddCommand(
		a.runCommand("run JOB", calledAs == "datax.py"), a.checkCommand(), a.templateCommand(), a.pluginsCommand(),
		a.copyCommand(), a.connectionsCommand(), a.changesCommand(),
		a.backupCommand(), a.restoreCommand(),
		a.verifyCommand(), a.jobsCommand(), a.dirtyCommand(), a.resumeCommand(), a.submitCommand(), a.runsCommand(), a.statusCommand(), a.cancelCommand(),
		a.logsCommand(), a.executorsCommand(), a.capCommand(), a.serveCommand(), a.roleCommand("console", "Serve the web page and the HTTP API of the fleet at DRAY_NATS_URL"), a.oneTaskCommand(),
		a.roleCommand("planner", "Plan and commit the runs of the fleet at DRAY_NATS_URL"),
		a.roleCommand("executor", "Run tasks for the fleet at DRAY_NATS_URL"),
		a.roleCommand("hooks", "Call the hooks of the fleet at DRAY_NATS_URL"),
	)
	a.addCompletion(root)
	return root
}

// commandGroup makes a command that only holds others.
func commandGroup(use, short, wanted string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: arguments(0, 0, wanted), SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

// withJSON gives a command the flag --json.
func (a *app) withJSON(help string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, help)
	return cmd
}

// arguments refuses too few or too many, and names what was wanted.
func arguments(least, most int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return exitError{exitBadArgs, fmt.Errorf("expected %s, but got %d arguments%s: see `%s --help`",
				wanted, len(args), commandHint(cmd, args), cmd.CommandPath())}
		}
		return nil
	}
}

// commandHint spots a mistyped command among the root's arguments.
func commandHint(cmd *cobra.Command, args []string) string {
	if len(args) > 0 && cmd.HasSubCommands() {
		if args[0] == "version" && !cmd.HasParent() {
			return " (did you mean `dray --version`?)"
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Sprintf(" (did you mean `%s %s`?)", cmd.CommandPath(), near[0])
		}
	}
	return ""
}

// loader adds the hooks to the binary's plugins. fleet is nil where Dray runs alone.
func (a *app) loader(fleet hooks.Announcer) job.Loader {
	plugins := a.plugins
	plugins.Hooks = append(hooks.Types(plugins.Databases, fleet), plugins.Hooks...)
	return job.Loader{
		Plugins: plugins, KeyFile: a.settings.KeyFile, Folders: a.settings.LocalDirs,
		Connections: a.connections().LookUp,
		Secrets:     job.Secrets{Names: a.settings.SecretEnv, Folders: a.settings.SecretDirs},
	}
}

// logger logs from this level up, unless --loglevel says otherwise.
func (a *app) logger(usual slog.Level) *slog.Logger {
	level, _ := logLevel(a.logLevel, usual)
	return slog.New(slog.NewTextHandler(a.screen.stderr, &slog.HandlerOptions{Level: level}))
}

// logLevel also knows the levels that only DataX's logger has.
func logLevel(name string, usual slog.Level) (level slog.Level, known bool) {
	switch strings.ToLower(name) {
	case "":
		return usual, true
	case "all", "trace":
		return slog.LevelDebug, true
	case "off":
		return slog.LevelError + 1, true
	}
	err := level.UnmarshalText([]byte(name))
	return level, err == nil
}

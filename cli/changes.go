package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

const oneStream = "one job file, or a stored job's name"

func (a *app) changesCommand() *cobra.Command {
	cmd := commandGroup("changes", "Show, reload and remove the streams of jobs that capture changes",
		"one of its commands")
	var f jobFlags
	for _, each := range []*cobra.Command{a.listStreamsCommand(&f), a.resetStreamCommand(&f), a.dropStreamCommand(&f)} {
		cmd.AddCommand(a.withJSON("print one JSON object a stream", f.register(each)))
	}
	return cmd
}

func (a *app) withStreams(ctx context.Context, use func(service.Streams) error) error {
	host := job.Host{Log: a.logger(slog.LevelWarn), Warn: a.newReport().warn}
	if a.settings.NATSURL != "" {
		return a.withFleet(ctx, func(svc *service.Service) error { return use(svc.Streams(host)) })
	}
	return a.withShelf(ctx, func(shelf messages.Shelf) error {
		streams := a.service(nil).Streams(host)
		streams.Shelf, streams.Hold = shelf, a.holdStreamOnThisMachine
		return use(streams)
	})
}

func isJobFile(given string) bool {
	info, err := os.Stat(given)
	return err == nil && !info.IsDir() || given == "-" || strings.Contains(given, "://")
}

func (a *app) jobOfStream(cmd *cobra.Command, f *jobFlags, streams service.Streams, given string) (*job.Job, error) {
	if !isJobFile(given) {
		return streams.Stored(cmd.Context(), given)
	}
	request, err := a.readRequest(cmd, f, given)
	if err != nil {
		return nil, err
	}
	return streams.Given(request.Submission)
}

func (a *app) listStreamsCommand(f *jobFlags) *cobra.Command {
	return &cobra.Command{
		Use: "ls [JOB]", Short: "List the streams as they were last measured, or ask one job's source and target",
		Args: arguments(0, 1, "at most "+oneStream),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStreams(cmd.Context(), func(streams service.Streams) error {
				if len(args) == 0 {
					list, err := streams.List(cmd.Context())
					if err != nil {
						return err
					}
					return a.printStreams(list...)
				}
				j, err := a.jobOfStream(cmd, f, streams, args[0])
				if err != nil {
					return err
				}
				shown, err := streams.Show(cmd.Context(), j)
				if err != nil {
					return err
				}
				return a.printStreams(shown)
			})
		},
	}
}

func (a *app) resetStreamCommand(f *jobFlags) *cobra.Command {
	var tables []string
	cmd := &cobra.Command{
		Use: "reset JOB", Short: "Have a stream's tables loaded again, as is needed after a gap in the log",
		Args: arguments(1, 1, oneStream),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStreams(cmd.Context(), func(streams service.Streams) error {
				j, err := a.jobOfStream(cmd, f, streams, args[0])
				if err != nil {
					return err
				}
				shown, err := streams.Reset(cmd.Context(), j, tables)
				if err != nil {
					return err
				}
				return a.printStreams(shown)
			})
		},
	}
	cmd.Flags().StringArrayVar(&tables, "table", nil, "only this table of the source; may be repeated")
	return cmd
}

func (a *app) dropStreamCommand(f *jobFlags) *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use: "drop JOB", Short: "Free the source of a stream, and disable its stored job; the target's rows stay",
		Args: arguments(1, 1, oneStream),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStreams(cmd.Context(), func(streams service.Streams) error {
				dropped, err := a.dropStream(cmd, f, streams, args[0], forget)
				if err != nil {
					return err
				}
				return a.printDropped(dropped)
			})
		},
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "connect to neither side, and only take the stream off Dray's list")
	return cmd
}

func (a *app) dropStream(
	cmd *cobra.Command, f *jobFlags, streams service.Streams, given string, forget bool,
) (service.Dropped, error) {
	if forget && !isJobFile(given) {
		return streams.Forget(cmd.Context(), given)
	}
	j, err := a.jobOfStream(cmd, f, streams, given)
	switch {
	case err != nil:
		return service.Dropped{}, err
	case forget:
		return streams.Forget(cmd.Context(), j.Name)
	}
	return streams.Drop(cmd.Context(), j)
}

func (a *app) printDropped(dropped service.Dropped) error {
	if a.json {
		return printJSON(a.screen.stdout, dropped)
	}
	_, err := fmt.Fprint(a.screen.stdout, printable(describeDropped(dropped)))
	return err
}

func describeDropped(d service.Dropped) string {
	text := fmt.Sprintf("The stream of %s is dropped. The target's rows stay, and the next run loads them again.\n",
		d.Job)
	if d.Forgotten {
		text = fmt.Sprintf("The stream of %s is forgotten. A PostgreSQL source keeps its log for it "+
			"until the replication "+
			"slot %s is dropped.\n", d.Job, d.Name)
	}
	if d.Disabled {
		text += "The stored job is disabled.\n"
	}
	return text
}

// printStreams follows the table with what is wrong with each.
func (a *app) printStreams(streams ...service.Stream) error {
	out := a.screen.stdout
	err := printList(out, a.json, streams, "JOB TABLES STALE LAG BEHIND RETAINED MEASURED POSITION", streamCells)
	if err != nil || a.json {
		return err
	}
	for _, s := range streams {
		for _, table := range slices.Sorted(maps.Keys(s.ToLoad)) {
			fmt.Fprintln(out, oneLine(fmt.Sprintf("%s is to be loaded: %s", table, s.ToLoad[table])))
		}
		if s.Trouble != "" {
			fmt.Fprintln(out, oneLine(fmt.Sprintf("%s cannot be measured: %s", s.Job, s.Trouble)))
		}
	}
	return nil
}

func streamCells(s service.Stream) []string {
	return []string{
		s.Job, count(int64(s.Tables)), count(int64(s.Stale)), describeLag(s.StreamStatus), size(float64(s.LagBytes)),
		size(float64(s.RetainedBytes)), clock(s.Measured), cmp.Or(s.Position, "not begun"),
	}
}

func describeLag(s messages.StreamStatus) string {
	if s.Late {
		return s.Lag().String() + " (late)"
	}
	return s.Lag().String()
}

// describeStream is empty for a stream that has not begun.
func describeStream(s *messages.StreamStatus) string {
	if s == nil || s.Position == "" {
		return ""
	}
	return fmt.Sprintf("at %s, %s and %s behind; the source retains %s for it",
		s.Position, describeLag(*s), size(float64(s.LagBytes)), size(float64(s.RetainedBytes)))
}

func printCheckedStream(out io.Writer, c service.Checked) error {
	stands := "has not begun"
	if s := c.Stream; s.Trouble != "" {
		stands = fmt.Sprintf("is at %s, and cannot be measured: %s", s.Position, s.Trouble)
	} else if s.Position != "" {
		stands = "is " + describeStream(&s.StreamStatus)
	}
	fmt.Fprintf(out, "Its stream, %s, %s.\n\n", c.Stream.Name, printable(stands))
	return printList(out, false, c.Parts, "TABLE NEXT", func(part service.Checked) []string {
		if part.WhyLoad == "" {
			return []string{part.Label, "its changes are applied"}
		}
		load := fmt.Sprintf("is loaded in %s (%s)", plural(int64(part.Plan.Tasks), "task"), part.WhyLoad)
		return []string{part.Label, strings.Join(append([]string{load}, part.Plan.Target.Notes...), "; ")}
	})
}

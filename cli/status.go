package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

func (a *app) statusCommand() *cobra.Command {
	var f runFlags
	var wait bool
	cmd := &cobra.Command{
		Use:   "status RUN",
		Short: "Show how a run stands",
		Args:  arguments(1, 1, "one run id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withRun(cmd.Context(), args[0], func(bus *messages.Bus, run messages.Run) error {
				if wait && a.settings.NATSURL != "" {
					r := a.newReport(&f)
					status, err := planner.Client{Bus: bus}.Follow(cmd.Context(), run.ID, r.show)
					if err != nil {
						return err
					}
					return r.finish(status)
				}
				if f.json {
					return printJSON(a.screen.stdout, run.Summary())
				}
				describeRun(a.screen.stdout, a.explained(run))
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object")
	cmd.Flags().BoolVar(&wait, "wait", false, "follow a fleet's run to its end, and exit as `dray run` would; Ctrl-C does not cancel it")
	return cmd
}

func describeRun(out io.Writer, run messages.Run) {
	line := func(name, text string) {
		if text != "" {
			fmt.Fprintf(out, "%-10s %s\n", name, printable(text))
		}
	}
	c := run.Counts
	line("run", run.ID)
	line("job", run.Job)
	line("group", run.Group)
	line("state", string(run.State))
	line("waiting", run.Waiting)
	line("submitted", clock(run.Submitted))
	if run.State.Final() {
		line("ended", fmt.Sprintf("%s, after %s", clock(run.Ended), duration(run.Ended.Sub(run.Submitted).Round(time.Millisecond))))
	}
	line("tasks", fmt.Sprintf("%d of %d done, %.0f%%", run.TasksDone, run.Tasks, 100*run.Progress))
	line("rows", fmt.Sprintf("%s read, %s written, %s dirty; %s", count(c.Read), count(c.Written), count(c.Dirty), size(float64(c.Bytes))))
	for _, text := range run.Warnings {
		line("warning", text)
	}
	if run.State.Final() && run.State != messages.RunSucceeded {
		fmt.Fprint(out, "\n", failureSummary(run.Status))
	}
}

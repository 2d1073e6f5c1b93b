package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

const tasksShown = 10

func (a *app) checkCommand() *cobra.Command {
	var f jobFlags
	var onlyDDL bool
	cmd := f.register(&cobra.Command{
		Use:   "check JOB",
		Short: "Connect from this machine, check columns, types and hooks, and print the plan; write nothing",
		Args:  arguments(1, 1, "one job file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := a.readRequest(cmd, &f, args[0])
			switch {
			case err != nil:
			case onlyDDL:
				err = a.printDDL(cmd.Context(), request.Submission, a.newReport())
			default:
				_, err = a.dryRun(cmd.Context(), request.Submission, a.newReport())
			}
			return err
		},
	})
	cmd.Flags().BoolVar(&onlyDDL, "ddl", false, `print nothing but the SQL of "createTable": "full", as a script`)
	return cmd
}

func (a *app) check(ctx context.Context, submission job.Submission, r *report) (service.Checked, error) {
	return a.service(nil).Check(ctx, submission, job.Host{Log: a.logger(slog.LevelWarn), Stdout: r.rows, Warn: r.warn})
}

// dryRun plans a job and prints the plan.
func (a *app) dryRun(ctx context.Context, submission job.Submission, r *report) (messages.Status, error) {
	checked, err := a.check(ctx, submission, r)
	if err == nil {
		err = printChecked(r.text, checked)
	}
	if err != nil {
		return messages.Status{}, err
	}
	if r.datax != nil {
		r.datax.log("INFO", "JobContainer", "PreCheck通过")
	}
	return messages.Status{Job: checked.Job.Name, State: messages.RunSucceeded, Tasks: checked.Plan.Tasks}, nil
}

func printChecked(out io.Writer, c service.Checked) (err error) {
	fmt.Fprintf(out, "Job %s is ready to run. Nothing was written.\n", printable(c.Job.Name))
	switch {
	case c.Stream != nil:
		err = printCheckedStream(out, c)
	case c.Job.Many:
		fmt.Fprintln(out)
		err = printList(out, false, c.Parts, "TABLE COLUMNS TASKS TARGET", func(part service.Checked) []string {
			columns, notes := len(part.Plan.Target.Schema), append(orderNotes(part.Place), part.Plan.Target.Notes...)
			return []string{part.Label, fmt.Sprint(columns), fmt.Sprint(part.Plan.Tasks), strings.Join(notes, "; ")}
		})
	default:
		err = printPlan(out, c.Job, c.Plan)
	}
	if c.Schema != nil {
		fmt.Fprintf(out, "\n%s", printableLines(script(c)))
	}
	if len(c.Hooks) > 0 {
		fmt.Fprintf(out, "\nHooks\n  %s\n", printable(strings.Join(c.Hooks, "\n  ")))
	}
	return err
}

func printPlan(out io.Writer, j *job.Job, plan *job.Plan) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	side := func(name string, notes []string) {
		fmt.Fprintf(w, "\n%s\n", name)
		for _, note := range notes {
			fmt.Fprintf(w, "  %s\n", printable(note))
		}
	}
	side(j.ReaderName, plan.Source.Notes)
	side(j.WriterName, plan.Target.Notes)

	fmt.Fprintln(w, "\nColumns")
	column := func(schema engine.Schema, i int) string {
		return printable(schema.Label(i) + "\t" + cmp.Or(schema[i].Native, schema[i].Kind.String()))
	}
	for i := range plan.Shaped {
		fmt.Fprintf(w, "  %s\t->\t%s\n", column(plan.Shaped, i), column(plan.Target.Schema, i))
	}

	fmt.Fprintf(w, "\n%s on %s\n", plural(int64(plan.Tasks), "task"), plural(int64(plan.Channels), "channel"))
	for _, split := range plan.Source.Splits[:min(plan.Tasks, tasksShown)] {
		fmt.Fprintf(w, "  %s", printable(split.Label))
		if split.Rows > 0 {
			fmt.Fprintf(w, "\tabout %s", plural(split.Rows, "row"))
		} else if split.Bytes > 0 {
			fmt.Fprintf(w, "\t%s", size(float64(split.Bytes)))
		}
		fmt.Fprintln(w)
	}
	if plan.Tasks > tasksShown {
		fmt.Fprintf(w, "  and %d more\n", plan.Tasks-tasksShown)
	}
	return w.Flush()
}

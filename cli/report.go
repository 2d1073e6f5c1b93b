package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

// lineEvery is how often progress is printed where no bar can be drawn.
const lineEvery = 10 * time.Second

// report tells the user how a run goes and how it ended.
type report struct {
	screen *screen
	json   bool
	// datax is nil unless DataX's lines are wanted.
	datax *dataxLines
	// rows is where streamwriter prints, and text the summary. Both keep out of
	// the way of --json.
	rows, text io.Writer

	started  time.Time
	lastLine time.Time
	meter    meter
	warned   map[string]bool
	waiting  string
}

func (a *app) newReport(f *runFlags) *report {
	r := &report{
		screen: a.screen, json: f.json, rows: a.screen.stdout, text: a.screen.stdout,
		started: time.Now(), lastLine: time.Now(), warned: map[string]bool{},
	}
	if f.json {
		r.rows, r.text = a.screen.stderr, a.screen.stderr
	}
	if f.datax {
		r.datax = &dataxLines{out: r.text, jobID: f.jobID, lastTime: r.started}
	}
	return r
}

func (r *report) warn(text string) {
	if !r.warned[text] {
		r.warned[text] = true
		fmt.Fprintf(r.screen.stderr, "warning: %s\n", printable(text))
	}
}

func (r *report) show(s messages.Status) {
	for _, text := range s.Warnings {
		r.warn(text)
	}
	if s.Waiting != "" && s.Waiting != r.waiting {
		r.waiting = s.Waiting
		fmt.Fprintln(r.screen.stderr, printable(s.Waiting))
	}
	r.meter.add(time.Now(), s)
	switch {
	case s.State.Final():
		r.screen.showBar("")
	case r.screen.terminal != nil && r.datax == nil:
		r.screen.showBar(r.meter.bar(s))
	case time.Since(r.lastLine) >= lineEvery:
		if r.lastLine = time.Now(); r.datax != nil {
			r.datax.progress(s)
		} else {
			fmt.Fprintln(r.screen.stderr, r.meter.line(s))
		}
	}
}

// showDirtyRows prints the first dirty rows, or all that were kept if limit is negative.
func (r *report) showDirtyRows(ctx context.Context, client planner.Client, s messages.Status, limit int) error {
	if s.Counts.Dirty == 0 || limit == 0 {
		return nil
	}
	return client.DirtyRows(ctx, s.ID, func(row messages.DirtyRow) bool {
		if r.datax != nil {
			r.datax.dirtyRow(row)
		} else {
			fmt.Fprintf(r.screen.stderr, "dirty row: %s\n", describeDirty(row))
		}
		limit--
		return limit != 0
	})
}

// finish prints the summary, and returns what decides the exit code.
func (r *report) finish(s messages.Status) error {
	r.screen.showBar("")
	c := s.Counts
	if c.Dirty > 0 {
		r.warn(fmt.Sprintf("%s of %s left out as dirty: `dray dirty %s` lists them", count(c.Dirty), plural(c.Read, "row"), s.ID))
	}
	if c.UncountedFiles > 0 && (r.json || r.datax != nil) {
		r.warn("rows were not counted in " + plural(c.UncountedFiles, "file") + " copied as bytes")
	}
	ran := s.ID != ""
	switch {
	case s.State != messages.RunSucceeded:
		if r.datax != nil {
			r.datax.failure(s)
		}
		fmt.Fprint(r.screen.stderr, failureSummary(s))
	case r.datax != nil && ran:
		r.datax.success(s, r.started)
	case !r.json && ran:
		fmt.Fprint(r.text, successSummary(s, time.Since(r.started)))
	}
	if r.json {
		if err := printJSON(r.screen.stdout, s.Summary()); err != nil {
			return err
		}
	}
	if s.State != messages.RunSucceeded {
		return exitError{code: exitFailure}
	}
	return nil
}

func successSummary(s messages.Status, took time.Duration) string {
	c := s.Counts
	text := fmt.Sprintf("Job %s succeeded in %s (run %s, %s)\n", printable(s.Job), duration(took), s.ID, plural(int64(s.Tasks), "task"))
	if s.Parts > 0 {
		text += fmt.Sprintf("  tables   %s\n", count(int64(s.Parts)))
	}
	if s.Comparison != nil {
		text += "  verified against the source\n"
	}
	if c.Filtered > 0 {
		text += fmt.Sprintf("  filtered %s\n", plural(c.Filtered, "row"))
	}
	if c.UncountedFiles > 0 {
		text += fmt.Sprintf("  copied   %s, whose rows were not counted; %s in all\n", plural(c.UncountedFiles, "file"), size(float64(c.Bytes)))
		if c.Read == 0 {
			return text
		}
	}
	return text + fmt.Sprintf("  read     %s, %s\n  written  %s, %s a second\n  dirty    %s\n", plural(c.Read, "row"), size(float64(c.Bytes)),
		plural(c.Written, "row"), count(int64(float64(c.Written)/took.Seconds())), plural(c.Dirty, "row"))
}

// failureSummary gives the cause, and says what the target now holds.
func failureSummary(s messages.Status) string {
	var text strings.Builder
	switch {
	case s.ID == "":
		fmt.Fprintf(&text, "%s\nThe job was refused. Nothing was changed.\n", s.Error)
		return printable(text.String())
	case s.State == messages.RunHookFailed:
		fmt.Fprintf(&text, "Job %s wrote its data, but a hook failed (run %s): %s\n", s.Job, s.ID, s.Error)
		fmt.Fprintf(&text, "The data is in place. `dray resume %s` calls the hooks that remain.\n", s.ID)
		return printable(text.String())
	case s.State == messages.RunCancelled && !s.Ended.IsZero():
		fmt.Fprintf(&text, "Job %s was cancelled (run %s).\n", s.Job, s.ID)
	default:
		fmt.Fprintf(&text, "Job %s failed (run %s): %s\n", s.Job, s.ID, s.Error)
	}
	switch {
	case s.Ended.IsZero():
		// No planner has said how the run ended.
	case !s.Touched:
		text.WriteString("Nothing was changed.\n")
	case s.Unsettled != "":
		fmt.Fprintf(&text, "It is not certain which rows stayed in the target: %s\n", s.Unsettled)
	case s.Parts > 0:
		fmt.Fprintf(&text, "%d of %s are complete, and %s stayed in all.\n", s.PartsDone, plural(int64(s.Parts), "table"), plural(s.Counts.Written, "row"))
	case s.TasksKept > 0 && s.Kept == nil:
		text.WriteString("The data is in place.\n")
	case s.TasksKept == 0:
		text.WriteString("No row of this run stayed in the target. What a preSql did is not undone.\n")
	default:
		fmt.Fprintf(&text, "%s stayed in the target, from %d of %s:\n  %s\n",
			plural(s.Counts.Written, "row"), s.TasksKept, plural(int64(s.Tasks), "task"), strings.Join(s.Kept, "\n  "))
		if more := s.TasksKept - len(s.Kept); more > 0 {
			fmt.Fprintf(&text, "  and %d more\n", more)
		}
	}
	if s.Touched && !s.Ended.IsZero() && !s.IsChild() && !strings.HasPrefix(s.Error, planner.ResumeRefusal) {
		fmt.Fprintf(&text, "`dray resume %s` runs what is left.\n", s.ID)
	}
	return printable(text.String())
}

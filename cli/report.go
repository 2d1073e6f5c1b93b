package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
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
	// reword changes each warning and error before it is shown.
	reword func(string) string

	started  time.Time
	lastLine time.Time
	meter    meter
	warned   map[string]bool
	waiting  string
	notKept  int64
}

func (a *app) newReport() *report {
	r := &report{
		screen: a.screen, json: a.json, rows: a.screen.stdout, text: a.screen.stdout,
		started: time.Now(), lastLine: time.Now(), warned: map[string]bool{},
		reword: func(text string) string { return text },
	}
	if a.json {
		r.rows, r.text = a.screen.stderr, a.screen.stderr
	}
	return r
}

func (r *report) warn(text string) {
	if !r.warned[text] {
		r.warned[text] = true
		fmt.Fprintf(r.screen.stderr, "warning: %s\n", printable(r.reword(text)))
	}
}

func (r *report) warnAll(texts []string) {
	for _, text := range texts {
		r.warn(text)
	}
}

func (r *report) show(s messages.Status) {
	r.warnAll(s.Warnings)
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
func (r *report) showDirtyRows(ctx context.Context, svc *service.Service, s messages.Status, limit int) (err error) {
	if s.Counts.Dirty == 0 {
		return nil
	}
	r.notKept, err = svc.DirtyRows(ctx, s.ID, func(row messages.DirtyRow) bool {
		if limit == 0 {
			return false
		}
		if r.datax != nil {
			r.datax.dirtyRow(row)
		} else {
			fmt.Fprintf(r.screen.stderr, "dirty row: %s\n", r.reword(describeDirty(row)))
		}
		limit--
		return true
	})
	return err
}

// await follows a run that this command did not start, and reports how it ended.
func (r *report) await(ctx context.Context, svc *service.Service, id string) error {
	status, err := svc.Follow(ctx, id, r.show)
	if err != nil {
		return err
	}
	r.timeAsWhole(status)
	return r.finish(status)
}

// timeAsWhole is for a run that began before this command. Its rows were not all written since.
func (r *report) timeAsWhole(s messages.Status) {
	now := time.Now()
	r.started = now.Add(-s.Took(now))
}

// finish prints the summary, and returns what decides the exit code.
func (r *report) finish(s messages.Status) error {
	r.screen.showBar("")
	s.Error = r.reword(s.Error)
	c := s.Counts
	if c.Dirty > 0 {
		text := fmt.Sprintf("%s of %s left out as dirty: `dray dirty %s` lists them", count(c.Dirty),
			plural(c.Read, "row"), s.ID)
		if r.notKept > 0 {
			text += fmt.Sprintf(", but for %s that were not kept", count(r.notKept))
		}
		r.warn(text)
	}
	if c.UncountedFiles > 0 && (r.json || r.datax != nil) {
		r.warn("rows were not counted in " + plural(c.UncountedFiles, "file") + " copied as bytes")
	}
	if c.Skipped > 0 && r.datax != nil {
		r.warn("the target took " + plural(c.Skipped, "row") + " and did not keep them")
	}
	if r.datax != nil && s.State == messages.RunSucceeded {
		for _, line := range s.Altered.Lines() {
			r.datax.log("INFO", "JobContainer", "schema: %s", printable(line))
		}
		for _, line := range s.Omitted.Lines() {
			r.datax.log("WARN", "JobContainer", "omitted: %s", printable(line))
		}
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
	for _, line := range s.Altered.Lines() {
		text += "  schema   " + printable(line) + "\n"
	}
	for _, line := range s.Omitted.Lines() {
		text += "  omitted  " + printable(line) + "\n"
	}
	if stream := describeStream(s.Stream); stream != "" {
		text += "  stream   " + printable(stream) + "\n"
	}
	if s.Comparison != nil {
		text += "  verified against the source\n"
	}
	if c.Filtered > 0 {
		text += fmt.Sprintf("  filtered %s\n", plural(c.Filtered, "row"))
	}
	if c.Skipped > 0 {
		text += fmt.Sprintf("  skipped  %s, which the target took and did not keep\n", plural(c.Skipped, "row"))
	}
	if c.Unchanged > 0 {
		text += fmt.Sprintf("  equal    %s, which the target had already\n", plural(c.Unchanged, "row"))
	}
	if c.Deleted > 0 {
		text += fmt.Sprintf("  deleted  %s\n", plural(c.Deleted, "row"))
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
	var cause string
	switch {
	case s.ID == "":
		return printable(s.Error + "\nThe job was refused. Nothing was changed.\n")
	case s.State == messages.RunHookFailed:
		cause = fmt.Sprintf("Job %s wrote its data, but a hook failed (run %s): %s\n", s.Job, s.ID, s.Error)
	case s.State == messages.RunCancelled && !s.Ended.IsZero():
		cause = fmt.Sprintf("Job %s was cancelled (run %s).\n", s.Job, s.ID)
	case s.State.Final():
		cause = fmt.Sprintf("Job %s failed (run %s): %s\n", s.Job, s.ID, s.Error)
	}
	return printable(cause + strings.Join(s.Account().Text, "\n") + "\n")
}

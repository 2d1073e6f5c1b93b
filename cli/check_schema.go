package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

func (a *app) printDDL(ctx context.Context, submission job.Submission, r *report) error {
	checked, err := a.check(ctx, submission, r)
	switch {
	case err != nil:
		return err
	case checked.Schema == nil:
		return service.Refuse(service.BadJob, errors.New(`--ddl needs "createTable": "full" in the job's writer`))
	}
	_, err = fmt.Fprint(r.text, script(checked))
	return err
}

// script is SQL for the target's own client. All else in it is a comment.
func script(c service.Checked) string {
	var text strings.Builder
	comment := func(lines string) {
		// Some clients also end a line at a carriage return.
		for _, line := range strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' || r == '\r' }) {
			text.WriteString("-- " + line + "\n")
		}
	}
	section := func(title string, statements []string) {
		if len(statements) > 0 {
			comment(title)
			text.WriteString(strings.Join(statements, ";\n") + ";\n\n")
		}
	}
	section("Before the load", c.Schema.Statements[:c.BeforeLoad])
	section("After the load", c.Schema.Statements[c.BeforeLoad:])
	for _, sentence := range c.Schema.Renamed {
		comment("Renamed: " + sentence)
	}
	for _, o := range c.Schema.Omitted {
		comment("Not carried: " + messages.Omission(o).Headline())
		comment("  " + strings.ReplaceAll(o.Text, "\n", "\n  "))
	}
	return text.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// orderNotes say how a table gets past the target's foreign keys.
func orderNotes(place *catalog.Place) (notes []string) {
	if place == nil {
		return nil
	}
	if place.After != nil {
		notes = append(notes, "loads after "+strings.Join(place.After, ", "))
	}
	if place.Unchecked {
		notes = append(notes, "its foreign keys are suspended, and checked afterwards")
	}
	if place.Deferred != nil {
		notes = append(notes,
			"its foreign keys are deferred, in one transaction of "+strings.Join(place.Deferred, ", "))
	}
	return notes
}

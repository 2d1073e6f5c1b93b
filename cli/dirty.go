package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

func (a *app) dirtyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "dirty RUN",
		Short: "List a run's dirty rows, with column and reason",
		Long: "List a run's dirty rows, with column and reason.\n\n" +
			"All are counted, but a task keeps only its first 1,000, and a run about 10,000.",
		Args: arguments(1, 1, "one run id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var printErr error
			err := a.eachDirtyRow(cmd.Context(), args[0], func(row messages.DirtyRow) bool {
				if asJSON {
					printErr = printJSON(a.screen.stdout, row)
				} else {
					_, printErr = fmt.Fprintln(a.screen.stdout, describeDirty(row))
				}
				return printErr == nil
			})
			return errors.Join(err, printErr)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a row")
	return cmd
}

func (a *app) eachDirtyRow(ctx context.Context, id string, visit func(messages.DirtyRow) bool) error {
	if err := checkRunID(id); err != nil {
		return err
	}
	if a.settings.NATSURL != "" {
		return a.withRun(ctx, id, func(bus *messages.Bus, _ messages.Run) error {
			return planner.Client{Bus: bus}.DirtyRows(ctx, id, visit)
		})
	}
	path, err := a.dirtyPath(id)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("run %s left no dirty rows on this machine: for a run on a fleet, set DRAY_NATS_URL", id)
	} else if err != nil {
		return err
	}
	defer file.Close()
	for rows := json.NewDecoder(file); rows.More(); {
		var row messages.DirtyRow
		if err := rows.Decode(&row); err != nil || !visit(row) {
			return err
		}
	}
	return nil
}

func (a *app) dirtyPath(id string) (string, error) { return a.settings.dataPath("dirty", id+".jsonl") }

// saveDirtyRows copies an embedded run's dirty rows out of its NATS, which ends with it.
func (a *app) saveDirtyRows(ctx context.Context, bus *messages.Bus, run messages.Run) error {
	path, err := a.dirtyPath(run.ID)
	if err != nil || run.Counts.Dirty == 0 {
		_ = os.Remove(path) // The run may have had some before it was resumed.
		return err
	}
	if _, err := a.settings.makeDataDir("dirty"); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	err = planner.Client{Bus: bus}.DirtyRows(ctx, run.ID, func(row messages.DirtyRow) bool { return printJSON(w, row) == nil })
	return errors.Join(err, w.Flush(), file.Close())
}

// describeDirty puts a row on one line.
func describeDirty(row messages.DirtyRow) string {
	values := make([]string, len(row.Values))
	for i, v := range row.Values {
		if values[i] = "NULL"; v != nil {
			values[i] = strconv.Quote(*v)
		}
	}
	place := row.Where
	if row.Column != "" {
		place += ", column " + row.Column
	}
	return oneLine(fmt.Sprintf("%s: %s [%s]", place, row.Reason, strings.Join(values, ", ")))
}

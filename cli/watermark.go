package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/planner"
)

func (a *app) watermarkCommand() *cobra.Command {
	var reset, release, dismissAll bool
	var value, source string
	var dismissed []string
	var shard int
	cmd := &cobra.Command{
		Use: "watermark NAME", Short: "Show, set or reset an incremental job's watermarks, on the fleet or on this machine", Args: arguments(1, 1, "one job's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.service(nil).WithWatermarks(ctx, args[0], func(marks planner.Watermarks) (err error) {
				switch {
				case reset:
					err = marks.Set(ctx, shard, nil)
				case release:
					err = marks.Release(ctx)
				case dismissAll || dismissed != nil:
					err = marks.Dismiss(ctx, shard, source, dismissed)
				case value != "":
					err = marks.Set(ctx, shard, &value)
				case cmd.Flags().Changed("set"):
					err = errors.New("--set needs a value: --reset starts from the beginning")
				}
				list, listErr := marks.List(ctx)
				if err := cmp.Or(err, listErr); err != nil {
					return err
				}
				return a.printWatermarks(list)
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&reset, "reset", false, "have the next run read everything")
	flags.StringVar(&value, "set", "", "have the next run read what lies past this value")
	flags.BoolVar(&release, "release", false, "let the next run read again what an unfinished one may have written")
	flags.IntVar(&shard, "shard", planner.EveryShard, "with --set, --reset or a dismissal: only this shard")
	flags.StringArrayVar(&dismissed, "dismiss", nil, "stop reading the dirty row with this key again; may be repeated")
	flags.BoolVar(&dismissAll, "dismiss-all", false, "stop reading any of the dirty rows again")
	flags.StringVar(&source, "source", "", "with a dismissal: only the sources that have this text in their names")
	cmd.MarkFlagsMutuallyExclusive("reset", "set", "release", "dismiss", "dismiss-all")
	for _, other := range []string{"reset", "set", "release"} {
		cmd.MarkFlagsMutuallyExclusive("source", other)
	}
	return a.withJSON("print one JSON object a watermark", cmd)
}

func watermarkCells(m planner.Watermark) []string {
	shard := strconv.Itoa(m.Shard)
	if m.Shard == planner.EveryShard {
		shard = "all"
	}
	return []string{shard, cmp.Or(*cmp.Or(m.Value, new("")), "-"), m.Source, m.Holder}
}

// printWatermarks follows the table with the keys of the dirty rows, one a line.
func (a *app) printWatermarks(marks []planner.Watermark) error {
	out := a.screen.stdout
	if err := printList(out, a.json, marks, "SHARD WATERMARK SOURCE HOLDER", watermarkCells); err != nil || a.json {
		return err
	}
	for _, m := range marks {
		if m.Dirty == nil {
			continue
		}
		fmt.Fprintf(out, "\nDirty rows of shard %d, %s\n", m.Shard, oneLine(m.Source))
		if keys := m.Dirty.Keys; len(keys) > 0 {
			fmt.Fprintf(out, "  %s to read again, by %s:\n    %s\n", plural(int64(len(keys)), "row"),
				oneLine(strings.Join(m.Dirty.Columns, ",")), printable(strings.Join(keys, "\n    ")))
		}
		if m.Dirty.Unlisted > 0 {
			fmt.Fprintf(out, "  %s not listed, and not read again\n", plural(m.Dirty.Unlisted, "row"))
		}
	}
	return nil
}

package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hiveserver"
)

var errOutOfOrder = errors.New("these files are read by position, so values would show under other names: " +
	"keep the table's columns in its order in the writer, with NULL for one that is gone, and put new ones last")

// hiveColumn has its name in lower case, as Hive does.
type hiveColumn struct{ name, declared string }

// dataColumns reads the part of DESCRIBE before its first heading, which lists the partition columns too.
func (h *hiveHook) dataColumns(
	ctx context.Context, session *hiveserver.Session, partitions []string,
) ([]hiveColumn, error) {
	rows, err := session.TextRows(ctx, "DESCRIBE "+h.quoted)
	var columns []hiveColumn
	for _, row := range rows {
		name := strings.TrimSpace(row[0])
		if name == "" || name[0] == '#' || len(row) < 2 {
			break
		}
		if !slices.Contains(partitions, name) {
			columns = append(columns, hiveColumn{strings.ToLower(name), strings.TrimSpace(row[1])})
		}
	}
	return columns, err
}

// fileColumns is nil unless all columns of the files have names.
func fileColumns(target *engine.Target, partitions []string) (columns []hiveColumn) {
	if target == nil || target.Cataloged || target.Folder == "" || slices.Contains(target.Schema.Names(), "") {
		return nil
	}
	for _, field := range target.Schema {
		if name := strings.ToLower(field.Name); !slices.Contains(partitions, name) {
			columns = append(columns, hiveColumn{name, hiveType(field)})
		}
	}
	return columns
}

// evolveSQL gives the statement that adds the files' new columns, or "". It warns of the drift that it leaves.
func (h *hiveHook) evolveSQL(
	ctx context.Context, env *engine.Env, session *hiveserver.Session, target *engine.Target, partitions []string,
) (string, error) {
	files := fileColumns(target, partitions)
	if files == nil {
		return "", nil
	}
	own, err := h.dataColumns(ctx, session, partitions)
	if err != nil || own == nil {
		return "", err
	}
	added, err := h.newColumns(env, own, files, target.Layout)
	if err != nil || added == nil {
		return "", err
	}
	if !h.Evolve {
		env.Warnf(`%s in Hive lacks these columns of the files: %.500s; set "evolve": true in the hook to add them`,
			h.Table, strings.Join(added, ", "))
		return "", nil
	}
	sql := "ALTER TABLE " + h.quoted + " ADD COLUMNS (" + strings.Join(added, ", ") + ")"
	if partitions != nil {
		sql += " CASCADE" // Otherwise a partition that is written again would not show them.
	}
	return sql, nil
}

// newColumns gives the definitions of the files' columns that the table lacks.
func (h *hiveHook) newColumns(env *engine.Env, own, files []hiveColumn, layout string) (added []string, _ error) {
	byName, typed := strings.HasSuffix(layout, "PARQUET"), strings.HasPrefix(layout, "STORED AS")
	for i, column := range files {
		at := slices.IndexFunc(own, func(c hiveColumn) bool { return c.name == column.name })
		switch {
		case at < 0 && (byName || i >= len(own)):
			added = append(added, hiveserver.Identifier(column.name)+" "+column.declared)
		case !byName && at != i && h.Evolve:
			return nil, engine.BadKey("evolve", "column %d of the files is %s, but not in %s, and %w", i+1,
				column.name, h.Table, errOutOfOrder)
		case at < 0: // The table may have its own names for the files' columns.
		case !byName && at != i:
			env.Warnf("%s is column %d of the files, but column %d of %s, and %v", column.name, i+1, at+1, h.Table,
				errOutOfOrder)
			return nil, nil
		case typed && !isSameHiveType(column.declared, own[at].declared):
			env.Warnf("column %s is %s in the files, but %s in %s, so Hive may fail to read it: the "+
				"hook changes no type, "+
				"so alter the table by hand", column.name, column.declared, own[at].declared, h.Table)
		}
	}
	return added, nil
}

func isSameHiveType(a, b string) bool {
	isText := func(declared string) bool { return declared == "string" || strings.Contains(declared, "char(") }
	return strings.EqualFold(a, b) || isText(a) && isText(b)
}

// evolve adds the new columns before the new partitions, which take the columns that the table then has.
func (h *hiveHook) evolve(
	ctx context.Context, env *engine.Env, session *hiveserver.Session, target *engine.Target, partitions []string,
) error {
	sql, err := h.evolveSQL(ctx, env, session, target, partitions)
	if err != nil || sql == "" {
		return err
	}
	refusal := session.Exec(ctx, sql)
	if refusal == nil {
		env.Warn("Hive's table was altered by: " + sql)
		return nil
	}
	// Another call may have added them meanwhile.
	sql, err = h.evolveSQL(ctx, env, session, target, partitions)
	if err != nil || sql != "" {
		return fmt.Errorf("add columns to %s: %w", h.Table, refusal)
	}
	return nil
}

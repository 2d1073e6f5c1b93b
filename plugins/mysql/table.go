package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// tableSQL gives the table's database and engine, whether that has savepoints,
// and the session's limits.
const tableSQL = `SELECT t.TABLE_SCHEMA, t.ENGINE,
	(SELECT SAVEPOINTS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE AND e.TRANSACTIONS = 'YES'),
	@@sql_mode, @@local_infile, @@max_allowed_packet
	FROM information_schema.TABLES t WHERE t.TABLE_SCHEMA = %s AND t.TABLE_NAME = %s`

// pickColumns gives the definitions of all of a table's columns, and the places of the wanted ones among them.
func (s *writeSession) pickColumns(
	ctx context.Context, table string, wanted []string,
) (all []map[string]string, picked []int, err error) {
	all, err = s.queryByName(ctx, "SHOW FULL COLUMNS FROM "+table)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, definition := range all {
		names = append(names, definition["field"])
	}
	picked, err = sqlwrite.Pick(table, names, wanted, naming().Same)
	return all, picked, err
}

func (s *writeSession) Table(
	ctx context.Context, name string, wanted, keys []string, source engine.Schema,
) (*sqlwrite.Table, error) {
	all, picked, err := s.pickColumns(ctx, name, wanted)
	if err != nil {
		return nil, err
	}
	l := &loader{conn: s.conn, mode: s.mode, table: name, keepsZero: s.keepsIDs, takesBytes: !s.isRelative}
	table, err := l.inspect(ctx)
	if err != nil {
		return nil, err
	}
	for i, at := range picked {
		column, err := l.addColumn(ctx, all[at], sqlwrite.SourceField(source, i))
		if err != nil {
			return nil, err
		}
		table.Columns = append(table.Columns, column)
	}
	table.NoJoinedUpdate = s.isFive && hasLongKey(all)
	if err := l.checkOmitted(ctx, all, picked); err != nil {
		return nil, err
	}
	if s.mode != modeInsert {
		if table.Upserts, err = s.hasKeyAmong(ctx, name, table.Columns); err != nil {
			return nil, err
		}
	}
	if err := s.checkKey(ctx, name, table.Columns, keys); err != nil {
		return nil, err
	}
	l.compose()
	if err := l.checkPrivileges(ctx); err != nil {
		return nil, err
	}
	table.Edit = func(ctx context.Context, key []int, tied bool) (sqlwrite.Editor, error) {
		return l.edit(ctx, table.Columns, key, tied)
	}
	if l.transactional && s.env.Kept == nil {
		table.FirstRows = firstRows
	}
	table.Sorters = func(ctx context.Context) (sqlwrite.Sorters, error) { return l.sorters(ctx, table.Columns) }
	if table.Load, table.Path = l.load, "multi-row INSERT"; l.mayLoad {
		table.Path = "LOAD DATA LOCAL"
	}
	return table, nil
}

// literalNames are SQL for the names of the table's database and of the table.
func (l *loader) literalNames() (database, name string) {
	schema, table := naming().Qualified(l.table)
	return l.database(schema), l.Literal(table)
}

// inspect learns what kind of table it is, and sets the session up for it.
func (l *loader) inspect(ctx context.Context) (*sqlwrite.Table, error) {
	database, name := l.literalNames()
	rows, err := l.Query(ctx, fmt.Sprintf(tableSQL, database, name))
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, engine.Permanent(fmt.Errorf("information_schema does not list %s: name a table or a view", l.table))
	}
	text := func(i int) string { return sqlconn.Text(rows[0][i]) }
	l.transactional, l.stopsAtFault = text(2) == "YES", slices.Contains([]string{"MyISAM", "Aria", "MEMORY"}, text(1))
	l.mayLoad = l.address.mayLoad && l.transactional && l.mode != modeUpdate && (text(4) == "1" || text(4) == "ON")
	if l.maxPacket, err = strconv.Atoi(text(5)); err != nil {
		return nil, fmt.Errorf("read max_allowed_packet: %w", err)
	}
	modes := slices.DeleteFunc(strings.Split(text(3), ","), func(mode string) bool {
		return mode == "" || mode == "NO_BACKSLASH_ESCAPES" || mode == "EMPTY_STRING_IS_NULL"
	})
	if l.keepsZero {
		modes = append(modes, "NO_AUTO_VALUE_ON_ZERO")
	}
	l.strict, l.keepsZero = strings.Contains(text(3), "STRICT_"), slices.Contains(modes, "NO_AUTO_VALUE_ON_ZERO")
	// A warning comes too late where nothing can be undone.
	if !l.transactional {
		modes = append(modes, "STRICT_ALL_TABLES")
	}
	// Notes tell only of rounding, which the columns' own checks report.
	if err := l.Exec(ctx, "SET SESSION sql_notes = 0, SESSION sql_mode = '"+strings.Join(modes, ",")+"'"); err != nil {
		return nil, err
	}
	table := &sqlwrite.Table{Ledger: quoteName(text(0)) + "." + sqlconn.LedgerName, Transactional: l.transactional}
	return table, l.tryExec(ctx, "SET SESSION max_error_count = 65535")
}

func (l *loader) addColumn(
	ctx context.Context, definition map[string]string, source engine.Field,
) (_ sqlwrite.Column, err error) {
	extra := strings.ToLower(definition["extra"])
	if strings.Contains(extra, " generated") && !strings.Contains(extra, "default_generated") {
		return sqlwrite.Column{}, engine.BadKey("column", "%s is a generated column: list the others, on both sides", definition["field"])
	}
	if strings.HasPrefix(definition["type"], "timestamp") && l.clock == nil {
		if l.clock, err = l.conn.clock(ctx); err != nil {
			return sqlwrite.Column{}, err
		}
	}
	column, e := target(definition["field"], definition["type"], definition["collation"], source.Kind, l.clock)
	err = l.amendJSON(ctx, &column, source)
	if err != nil {
		return sqlwrite.Column{}, err
	}
	// Servers may put the present time in place of a NULL, and say nothing.
	column.NotNull = definition["null"] == "NO" && column.Kind == engine.Instant
	if strings.Contains(extra, "auto_increment") && !l.keepsZero && (column.Kind == engine.Int64 || column.Kind == engine.Uint64) {
		column.Warn = append(column.Warn, func(c *engine.Column, row int) string {
			if c.Ints[row] == 0 {
				return "the server puts a new id in place of 0: to keep it, add NO_AUTO_VALUE_ON_ZERO to sql_mode in session"
			}
			return ""
		})
	}
	if definition["null"] == "NO" && !strings.Contains(extra, "auto_increment") {
		l.required = append(l.required, len(l.encoders))
	}
	l.takesBytes = l.takesBytes && takesBytes(definition)
	l.encoders, l.mayLoad = append(l.encoders, e), l.mayLoad && e.form != asGeometry
	return column, nil
}

// checkOmitted looks for a column that needs a value and gets none. In strict
// mode INSERT refuses that, but MySQL's LOAD DATA makes one up.
func (l *loader) checkOmitted(ctx context.Context, all []map[string]string, picked []int) error {
	for i, definition := range all {
		if _, hasDefault := definition["default"]; hasDefault || !l.strict || slices.Contains(picked, i) ||
			definition["null"] != "NO" || definition["extra"] != "" || strings.HasPrefix(definition["type"], "enum") {
			continue
		}
		l.mayLoad = false
		database, name := l.literalNames()
		triggers, err := l.Query(ctx, "SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = "+database+" AND EVENT_OBJECT_TABLE = "+name)
		if err != nil || len(triggers) > 0 {
			return err
		}
		return engine.BadKey("column",
			"lacks %s, which is NOT NULL and has no default: add it on both sides, or give it a default, "+
				"or set \"evolve\": true; if a trigger fills it, grant this login TRIGGER", definition["field"])
	}
	return nil
}

// hasKeyAmong looks for a unique key whose columns are all written and never NULL.
func (s *writeSession) hasKeyAmong(ctx context.Context, table string, columns []sqlwrite.Column) (bool, error) {
	parts, err := s.queryByName(ctx, "SHOW INDEX FROM "+table)
	unfit := map[string]bool{}
	for _, part := range parts {
		if part["non_unique"] != "0" || part["null"] == "YES" ||
			!slices.ContainsFunc(columns, func(c sqlwrite.Column) bool { return c.Name == part["column_name"] }) {
			unfit[part["key_name"]] = true
		}
	}
	return slices.ContainsFunc(parts, func(part map[string]string) bool { return !unfit[part["key_name"]] }), err
}

// checkKey refuses keys that the server would not match rows by, since it would add them again.
func (s *writeSession) checkKey(ctx context.Context, table string, written []sqlwrite.Column, keys []string) error {
	if keys == nil {
		return nil
	}
	var names []string
	for _, column := range written {
		names = append(names, column.Name)
	}
	places, err := sqlwrite.PickKeys(names, keys, naming())
	if err != nil {
		return err
	}
	var columns []sqlwrite.Column
	for _, at := range places {
		columns = append(columns, written[at])
	}
	found, err := s.hasKeyAmong(ctx, table, columns)
	if err == nil && !found {
		return engine.BadKey("writeMode",
			"%s has no unique index on these columns, or one allows NULL: create one, or name another key", table)
	}
	return err
}

// Package sqlcatalog reads how a database's tables are defined.
package sqlcatalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Reader reads the catalog of one schema.
type Reader struct {
	conn   sqlconn.Catalog
	Server catalog.Server
	// schema is "" for the login's own.
	schema string
}

var versionText = lazy.Regexp(`(\d+)\.(\d+)\.(\d+)`)

// Open finds out which server it is.
func Open(ctx context.Context, c sqlconn.Catalog, schema string) (*Reader, error) {
	r := &Reader{conn: c, schema: schema, Server: catalog.Server{System: c.System()}}
	switch c.System() {
	case catalog.MySQL:
		rows, err := r.query(ctx, "SELECT VERSION()")
		if err != nil {
			return nil, err
		}
		r.Server.MariaDB = strings.Contains(rows[0][0], "MariaDB")
		for _, part := range versionText().FindStringSubmatch(rows[0][0] + " 0.0.0")[1:] {
			number, _ := strconv.Atoi(part) // They are digits.
			r.Server.Version = r.Server.Version*100 + number
		}
	case catalog.PostgreSQL, catalog.OpenGauss:
		rows, err := r.query(ctx, "SELECT current_setting('server_version_num')")
		if err != nil {
			return nil, err
		}
		r.Server.Version, _ = strconv.Atoi(rows[0][0]) // If it is no number, only old SQL is used.
	}
	return r, nil
}

// Tables reads those of these tables that exist, in the order given.
func (r *Reader) Tables(ctx context.Context, names []string) ([]*catalog.Table, error) {
	if len(names) == 0 {
		return nil, nil
	}
	read := r.postgresTables
	switch r.Server.System {
	case catalog.MySQL:
		read = r.mysqlTables
	case catalog.SQLite:
		read = r.sqliteTables
	case catalog.Oracle, catalog.SQLServer:
		read = r.outlines
	}
	found, err := read(ctx, names)
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	var tables []*catalog.Table
	for _, name := range names {
		if table := found[name]; table != nil {
			complete(table)
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// complete spells columns as their definitions do, and names what has no name, as PostgreSQL would.
func complete(t *catalog.Table) {
	spell := func(name *string) {
		if column := t.Column(*name); column != nil {
			*name = column.Name
		}
	}
	for i := range t.Key {
		spell(&t.Key[i])
	}
	for i := range t.Indexes {
		index := &t.Indexes[i]
		for j := range index.Parts {
			spell(&index.Parts[j].Column)
		}
		index.Name = cmp.Or(index.Name, t.Name+"_"+strings.Join(index.Columns(), "_")+"_key")
	}
	for i := range t.ForeignKeys {
		key := &t.ForeignKeys[i]
		for j := range key.Columns {
			spell(&key.Columns[j])
		}
		key.Name = cmp.Or(key.Name, t.Name+"_"+strings.Join(key.Columns, "_")+"_fkey")
	}
	for i := range t.Checks {
		t.Checks[i].Name = cmp.Or(t.Checks[i].Name, fmt.Sprintf("%s_check%d", t.Name, i+1))
	}
}

// Others lists what the schema has besides tables, and the triggers and the like of all its tables.
func (r *Reader) Others(ctx context.Context) (others []catalog.Omission, _ error) {
	for _, sql := range r.othersSQL() {
		rows, err := r.query(ctx, sql)
		if err != nil {
			return nil, fmt.Errorf("read the catalog: %w", err)
		}
		for _, row := range rows {
			others = append(others, catalog.Omission{
				Kind: row[0], Table: row[1], Name: row[2], Why: noCounterpart,
				Text: cmp.Or(strings.TrimSpace(row[3]), "(this login may not see its text)"),
			})
		}
	}
	slices.SortStableFunc(others, func(a, b catalog.Omission) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name))
	})
	return others, nil
}

// othersSQL are queries for the kind, the table if any, the name and the text.
func (r *Reader) othersSQL() []string {
	switch r.Server.System {
	case catalog.MySQL:
		return r.mysqlOthersSQL()
	case catalog.SQLite:
		return []string{sqliteOthersSQL}
	}
	return r.postgresOthersSQL()
}

// Linked lists the tables that have a foreign key.
func (r *Reader) Linked(ctx context.Context) ([]string, error) {
	return r.names(ctx, map[catalog.System]string{
		catalog.MySQL: mysqlLinkedSQL, catalog.SQLite: sqliteLinkedSQL, catalog.Oracle: oracleLinkedSQL,
		catalog.SQLServer: sqlServerLinkedSQL, catalog.PostgreSQL: postgresLinkedSQL,
		catalog.OpenGauss: postgresLinkedSQL,
	})
}

// Taken lists the names that a new index or constraint cannot have.
func (r *Reader) Taken(ctx context.Context) ([]string, error) {
	return r.names(ctx, map[catalog.System]string{
		catalog.MySQL: mysqlTakenSQL, catalog.SQLite: "SELECT name FROM sqlite_schema", catalog.Oracle: oracleTakenSQL,
		catalog.SQLServer: sqlServerTakenSQL, catalog.PostgreSQL: postgresTakenSQL, catalog.OpenGauss: postgresTakenSQL,
	})
}

// Triggered lists the tables whose triggers would not fire while their foreign keys are suspended.
func (r *Reader) Triggered(ctx context.Context) ([]string, error) {
	return r.names(ctx, map[catalog.System]string{
		catalog.PostgreSQL: postgresTriggeredSQL, catalog.OpenGauss: postgresTriggeredSQL,
	})
}

// Collations lists those of MySQL or PostgreSQL.
func (r *Reader) Collations(ctx context.Context) ([]string, error) {
	return r.names(ctx, map[catalog.System]string{
		catalog.MySQL: "SHOW COLLATION", catalog.PostgreSQL: "SELECT collname FROM pg_collation",
	})
}

// names runs the query for this system, if there is one.
func (r *Reader) names(ctx context.Context, queries map[catalog.System]string) (names []string, _ error) {
	if queries[r.Server.System] == "" {
		return nil, nil
	}
	rows, err := r.query(ctx, r.inSchema(queries[r.Server.System]))
	for _, row := range rows {
		names = append(names, row[0])
	}
	return names, err
}

// inSchema fills in each $schema of a query.
func (r *Reader) inSchema(sql string) string {
	own := cmp.Or(map[catalog.System]string{
		catalog.MySQL: "DATABASE()", catalog.Oracle: "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')",
		catalog.SQLServer: "SCHEMA_NAME()",
	}[r.Server.System], "current_schema()")
	if r.schema != "" {
		own = r.conn.Literal(r.schema)
	}
	return strings.ReplaceAll(sql, "$schema", own)
}

// query gives NULL as "".
func (r *Reader) query(ctx context.Context, sql string) ([][]string, error) {
	rows, err := r.conn.Query(ctx, sql)
	texts := make([][]string, len(rows))
	for i, row := range rows {
		for _, value := range row {
			texts[i] = append(texts[i], sqlconn.Text(value))
		}
	}
	return texts, err
}

func (r *Reader) listOf(names []string) string {
	literals := make([]string, len(names))
	for i, name := range names {
		literals[i] = r.conn.Literal(name)
	}
	return strings.Join(literals, ", ")
}

// SQL names a table of the schema.
func (r *Reader) SQL(table string) string { return r.conn.Naming().Exact(r.schema, table) }

func unreadable(table string, err error) error {
	return engine.Permanent(fmt.Errorf("the definition of %s cannot be understood: %w", table, err))
}

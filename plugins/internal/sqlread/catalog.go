package sqlread

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Listed makes a Reader an [engine.Lister].
func (r *Reader) Listed() *engine.Tables { return r.Tables }

// List gives the tables of all connections, and warns of what else the job's patterns select.
func (r *Reader) List(ctx context.Context, env *engine.Env) (names []string, _ error) {
	for connection := range r.Connection {
		s, err := r.open(ctx, env, connection, nil)
		if err != nil {
			return nil, err
		}
		rows, err := s.Query(ctx, s.TablesSQL(s.Naming().Bare(r.Tables.Schema)))
		s.Close()
		if err != nil {
			return nil, sqlconn.Blame("tables", err)
		}
		objects := objectsOf(rows)
		for name, object := range objects {
			if object.isTable() && !isOwnTable(name) {
				names = append(names, name)
			}
		}
		r.warnOfOmitted(env, objects)
	}
	return names, nil
}

func isOwnTable(name string) bool {
	return strings.EqualFold(name, sqlconn.LedgerName) || strings.EqualFold(name, sqlconn.StreamsName) ||
		strings.HasPrefix(strings.ToLower(name), sqlconn.StagePrefix)
}

// Choose has every connection read one listed table.
func (r *Reader) Choose(table string, _ bool) {
	r.parts = nil
	for i := range r.Connection {
		r.parts = append(r.parts, part{connection: i, key: "tables", label: table, table: table})
	}
}

// named quotes a listed table, which only the session can.
func (r *Reader) named(s Session, p part) part {
	if naming := s.Naming(); r.Tables != nil {
		p.table = naming.Exact(naming.Bare(r.Tables.Schema), p.table)
	}
	return p
}

// addFacts gives the fields that are plain columns of a table their length, NOT NULL and place in its primary key.
func addFacts(naming sqlconn.Naming, p part, schema engine.Schema) {
	if len(p.columns) != len(schema) {
		return
	}
	keyed := 0
	for i, expression := range p.columns {
		at := p.catalog.Find(naming, expression)
		if at < 0 {
			continue
		}
		column, field := p.catalog.Columns[at], &schema[i]
		// MySQL, known here by its quotes, has zero dates, which are read as NULL.
		mayBeZero := naming.Open == "`" && field.Kind >= engine.Date && field.Kind != engine.Time
		field.Length, field.NotNull = column.Length, column.NotNull && !mayBeZero
		if column.Key > 0 && !slices.ContainsFunc(schema, func(f engine.Field) bool { return f.Key == column.Key }) {
			field.Key = column.Key
			keyed++
		}
	}
	// Part of a key is no key.
	if slices.ContainsFunc(p.catalog.Columns, func(c sqlconn.Column) bool { return c.Key > 0 && keyed < c.Key }) {
		for i := range schema {
			schema[i].Key = 0
		}
	}
}

// addDeclared gives the fields that are plain columns of a table what a writer needs to tell that they have changed.
func addDeclared(naming sqlconn.Naming, p part, schema engine.Schema) {
	if len(p.columns) != len(schema) {
		return
	}
	for i, expression := range p.columns {
		if at := p.catalog.Find(naming, expression); at >= 0 {
			column, field := p.catalog.Columns[at], &schema[i]
			field.Declared, field.Nullable = cmp.Or(field.Declared, column.Declared), !column.NotNull && column.Key == 0
		}
	}
}

package sqlread

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Listed makes a Reader an [engine.Lister].
func (r *Reader) Listed() *engine.Tables { return r.Tables }

// List gives the tables of all connections.
func (r *Reader) List(ctx context.Context, env *engine.Env) (names []string, _ error) {
	for connection := range r.Connection {
		s, err := r.open(ctx, env, connection, nil)
		if err != nil {
			return nil, err
		}
		rows, err := s.Query(ctx, s.TablesSQL(s.Naming().Bare(r.Tables.Schema)))
		if s.Close(); err != nil {
			return nil, sqlconn.Blame("tables", err)
		}
		for _, row := range rows {
			names = append(names, sqlconn.Text(row[0]))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, sqlconn.LedgerName) }), nil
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
		if p.table = naming.Quote(p.table); r.Tables.Schema != "" {
			p.table = naming.Quote(naming.Bare(r.Tables.Schema)) + "." + p.table
		}
	}
	return p
}

// addFacts gives the fields that are plain columns of a table their length, NOT NULL and place in its primary key.
func (r *Reader) addFacts(ctx context.Context, s Session, p part, schema engine.Schema) error {
	if p.table == "" || strings.ContainsAny(p.table, "( ") && r.Tables == nil {
		return nil
	}
	rows, err := s.Query(ctx, s.FactsSQL(p.table))
	if err != nil {
		return sqlconn.Blame(p.key, fmt.Errorf("look up %s: %w", p.label, err))
	}
	wholeKey := true
	for _, row := range rows {
		name, length, notNull, key := sqlconn.Text(row[0]), max(sqlconn.Int(row[1]), 0), sqlconn.Int(row[2]) > 0, sqlconn.Int(row[3])
		at := slices.IndexFunc(r.Column, func(written string) bool {
			return s.Naming().Same(written, name) && !strings.Contains(written, "(")
		})
		if r.Column[0] == "*" {
			at = slices.IndexFunc(schema, func(f engine.Field) bool { return f.Name == name })
		}
		if at >= 0 && at < len(schema) {
			// MySQL, known here by its quotes, has zero dates, which are read as NULL.
			mayBeZero := s.Naming().Open == "`" && schema[at].Kind >= engine.Date && schema[at].Kind != engine.Time
			schema[at].Length, schema[at].NotNull, schema[at].Key = length, notNull && !mayBeZero, key
		}
		wholeKey = wholeKey && (at >= 0 || key == 0)
	}
	for i := 0; i < len(schema) && !wholeKey; i++ {
		schema[i].Key = 0
	}
	return nil
}

// primaryKey is the quoted name of the key's first column, or "".
func primaryKey(ctx context.Context, s Session, table string) (string, error) {
	rows, err := s.Query(ctx, s.FactsSQL(table))
	for _, row := range rows {
		if sqlconn.Int(row[3]) == 1 {
			return s.Naming().Quote(sqlconn.Text(row[0])), nil
		}
	}
	return "", err
}

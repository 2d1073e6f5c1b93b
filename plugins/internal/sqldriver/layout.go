package sqldriver

import (
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// Layout is the columns that a job writes to a table.
type Layout struct {
	// Ledger is the full name that the ledger has beside Table.
	Table, Ledger string
	Columns       []sqlwrite.Column
	// Names are quoted. Picked has each column's place in the table, and Keys the places among Columns of those to upsert on.
	Names        []string
	Picked, Keys []int
	// Fixed are the places among Columns of identities that take a value when a row is added, and never another.
	Fixed []int
}

// NewLayout picks the wanted columns from all of a table's.
func NewLayout(naming sqlconn.Naming, table string, all []sqlwrite.Column, wanted, keys []string) (l Layout, err error) {
	var names []string
	for _, c := range all {
		names = append(names, c.Name)
	}
	l.Table, l.Ledger = table, ledgerBeside(naming, table)
	if l.Picked, err = sqlwrite.Pick(table, names, wanted, naming.Same); err != nil {
		return l, err
	}
	var written []string
	for _, at := range l.Picked {
		c := all[at]
		written = append(written, c.Name)
		c.EmptyAsNull = c.Kind >= engine.Integer && c.Kind <= engine.Float64 && c.Kind != engine.Bool
		l.Columns, l.Names = append(l.Columns, c), append(l.Names, naming.Quote(c.Name))
	}
	l.Keys, err = sqlwrite.PickKeys(written, keys, naming)
	return l, err
}

// ledgerBeside is the ledger in the schema that a table's name has, if any.
func ledgerBeside(naming sqlconn.Naming, table string) string {
	ledger, parts := "", naming.Split(table)
	for _, part := range parts[:max(len(parts)-1, 0)] {
		ledger += naming.Quote(part) + "."
	}
	return ledger + sqlconn.LedgerName
}

// List joins a piece of SQL for each column.
func (l Layout) List(piece func(i int) string) string {
	pieces := make([]string, len(l.Columns))
	for i := range pieces {
		pieces[i] = piece(i)
	}
	return strings.Join(pieces, ", ")
}

// Into is the table and its columns, as INSERT has them.
func (l Layout) Into() string { return l.Table + " (" + strings.Join(l.Names, ", ") + ")" }

// Upserts reports whether writing a row again leaves one copy of it. A row whose key is NULL would be added again.
func (l Layout) Upserts() bool {
	return l.Keys != nil && !slices.ContainsFunc(l.Keys, func(at int) bool { return !l.Columns[at].Field.NotNull })
}

// OnConflict is the clause that makes an upsert of an INSERT. It sets the keys too, so that every row is counted.
func (l Layout) OnConflict() string {
	var keys []string
	for _, at := range l.Keys {
		keys = append(keys, l.Names[at])
	}
	updates := l.List(func(i int) string { return l.Names[i] + " = excluded." + l.Names[i] })
	return " ON CONFLICT (" + strings.Join(keys, ", ") + ") DO UPDATE SET " + updates
}

// InGroups calls load with up to most rows at a time. No call has a key twice, which MERGE would refuse.
func (l Layout) InGroups(rows []sqlwrite.Row, most int, load func([]sqlwrite.Row) error) error {
	for len(rows) > 0 {
		n, seen := min(most, len(rows)), map[string]bool{}
		for i := 0; i < n && l.Keys != nil; i++ {
			key := ""
			for _, at := range l.Keys {
				key += Text(rows[i], at) + "\x00"
			}
			if seen[key] {
				n = i
			}
			seen[key] = true
		}
		if err := load(rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

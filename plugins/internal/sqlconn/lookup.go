package sqlconn

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/internal/lazy"
)

const (
	bareWord   = `[\pL\pN_$]+`
	quotedWord = "`(?:[^`]|``)+`" + `|"(?:[^"]|"")+"|\[(?:[^\]]|\]\])+\]`
)

var (
	bareName   = lazy.Regexp(`^` + bareWord + `$`)
	dottedName = lazy.Regexp(`^(?:` + bareWord + `|` + quotedWord + `)(?:\.(?:` + bareWord + `|` + quotedWord + `))*$`)
)

// Catalog is a session that can tell of its tables.
type Catalog interface {
	Conn
	System() catalog.System
	// FactsSQL is a query for a table's columns, in their order: the name, the
	// length if bounded, 1 if NOT NULL, and the place in the primary key. A sixth value may be the declared type.
	FactsSQL(table string) string
}

// Table is a table or view of the catalog.
type Table struct {
	// SQL names it, whatever the keywords are.
	SQL string
	// Columns is empty if the catalog has no such table. It includes those that * leaves out.
	Columns []Column
}

// Column is what a catalog tells of a column.
type Column struct {
	Name string
	// Declared is the type with its size, or "" where that would say nothing more than a result does.
	Declared string
	// Length is 0 if it is unbounded, and Key is the place in the primary key, from 1.
	Length, Key int
	NotNull     bool
}

// LookUp finds the table that a job names. Text that is no table's name, such as a subquery, stays as it is written.
func LookUp(ctx context.Context, c Catalog, written string) (Table, error) {
	for _, name := range c.Naming().readings(written) {
		rows, err := c.Query(ctx, c.FactsSQL(name))
		// A catalog may refuse a name that it does not have.
		if err != nil && !engine.IsPermanent(err) {
			return Table{}, err
		}
		if len(rows) == 0 {
			continue
		}
		table := Table{SQL: name}
		for _, row := range rows {
			column := Column{
				Name: Text(row[0]), Length: max(Int(row[1]), 0), NotNull: Int(row[2]) > 0, Key: Int(row[3]),
			}
			if len(row) > 5 {
				column.Declared = Text(row[5])
			}
			table.Columns = append(table.Columns, column)
		}
		return table, nil
	}
	return Table{SQL: written}, nil
}

// readings lists the tables that some text may mean, quoted. The database's own reading comes first.
func (n Naming) readings(written string) []string {
	written = strings.TrimSpace(written)
	if dottedName().MatchString(written) {
		exact := Naming{Open: n.Open, Close: n.Close}
		return slices.Compact([]string{n.Safe(written), exact.Safe(written)})
	}
	if written == "" || strings.ContainsAny(written, "(\n") {
		return nil
	}
	names := []string{n.Quote(written)}
	if schema, table, dotted := strings.Cut(written, "."); dotted && bareName().MatchString(schema) {
		names = append(names, n.Safe(schema)+"."+n.Quote(table))
	}
	return names
}

// Safe quotes each part of a table's name as the database would read it, so that none is taken for a keyword.
// Other text stays as it is.
func (n Naming) Safe(written string) string {
	if !dottedName().MatchString(strings.TrimSpace(written)) {
		return written
	}
	parts := namePart.FindAllString(written, -1)
	for i, name := range n.Split(written) {
		// Databases differ in how they fold the letters past ASCII, and no keyword has one.
		if n.Fold == nil || !bareName().MatchString(parts[i]) || utf8.RuneCountInString(name) == len(name) {
			parts[i] = n.Quote(name)
		}
	}
	return strings.Join(parts, ".")
}

// Names lists the names of the table's columns.
func (t Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// PrimaryKey lists the names of its columns, in the key's order.
func (t Table) PrimaryKey() (names []string) {
	for _, column := range slices.SortedFunc(slices.Values(t.Columns), func(a, b Column) int { return a.Key - b.Key }) {
		if column.Key > 0 {
			names = append(names, column.Name)
		}
	}
	return names
}

// Find gives the place of the column that some text of a job names, or -1 if that text is an expression.
func (t Table) Find(naming Naming, written string) int {
	written = strings.TrimSpace(written)
	spellings := []string{written}
	if bareName().MatchString(written) {
		spellings = []string{naming.Bare(written), written}
	} else if strings.HasPrefix(written, naming.Open) && dottedName().MatchString(written) {
		_, name := naming.Qualified(written)
		spellings = []string{name}
	}
	for _, name := range spellings {
		if at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); at >= 0 {
			return at
		}
	}
	if naming.Fold != nil {
		return -1
	}
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, spellings[0]) })
}

// Expression is the SQL for a job's column or expression. A name that the table has is that column, and never a
// keyword or a function.
func (t Table) Expression(naming Naming, written string) string {
	at := t.Find(naming, written)
	if at < 0 || strings.HasPrefix(strings.TrimSpace(written), naming.Open) {
		return written
	}
	// The job's own spelling names the result where the database ignores case.
	if naming.Fold == nil {
		return naming.Quote(strings.TrimSpace(written))
	}
	return naming.Quote(t.Columns[at].Name)
}

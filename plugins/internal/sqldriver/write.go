package sqldriver

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// Mark does without: a successor waits at the ledger until the earlier session has ended.
func (c *Conn) Mark(context.Context, string, string) (bool, error) { return true, nil }

// Marked finds none.
func (c *Conn) Marked(context.Context, string, []string) ([]string, error) { return nil, nil }

// End is never called, since Marked finds none.
func (c *Conn) End(context.Context, string, string) error { return errors.ErrUnsupported }

// MayUse reports whether the login can write a ledger that exists. For one that does not, it asks mayCreate, which gives a number.
func (c *Conn) MayUse(ctx context.Context, ledger, mayCreate string) (bool, error) {
	if err := c.Exec(ctx, "DELETE FROM "+ledger+" WHERE 1 = 0"); !engine.IsPermanent(err) {
		return err == nil, err
	}
	may, err := c.Count(ctx, mayCreate)
	return may > 0, err
}

// LedgerBeside is the ledger in the schema that a table's name has, if any.
func LedgerBeside(naming sqlconn.Naming, table string) string {
	ledger, parts := "", naming.Split(table)
	for _, part := range parts[:max(len(parts)-1, 0)] {
		ledger += naming.Quote(part) + "."
	}
	return ledger + sqlconn.LedgerName
}

// Refusal turns the error of a load into a [sqlwrite.Refusal], if the data was at fault.
func (c *Conn) Refusal(err error) error {
	if err != nil && c.Judge(err) == BadData {
		return &sqlwrite.Refusal{Reason: strings.TrimSpace(err.Error())}
	}
	return err
}

// Layout is the columns that a job writes to a table.
type Layout struct {
	Table   string
	Columns []sqlwrite.Column
	// Names are quoted. Picked has each column's place in the table, and Keys the places among Columns of those to upsert on.
	Names        []string
	Picked, Keys []int
}

// NewLayout picks the wanted columns from all of a table's.
func NewLayout(naming sqlconn.Naming, table string, all []sqlwrite.Column, wanted, keys []string) (l Layout, err error) {
	var names []string
	for _, c := range all {
		names = append(names, c.Name)
	}
	l.Table = table
	if l.Picked, err = sqlwrite.Pick(table, names, wanted, naming.Same); err != nil {
		return l, err
	}
	for _, at := range l.Picked {
		c := all[at]
		c.EmptyAsNull = c.Kind >= engine.Integer && c.Kind <= engine.Float64 && c.Kind != engine.Bool
		l.Columns, l.Names = append(l.Columns, c), append(l.Names, naming.Quote(c.Name))
	}
	for _, key := range keys {
		at := slices.IndexFunc(l.Columns, func(c sqlwrite.Column) bool { return naming.Same(key, c.Name) })
		if at < 0 {
			return l, engine.BadKey("writeMode", "the key %s is not among the columns written to %s: add it to column", strings.TrimSpace(key), table)
		}
		l.Keys = append(l.Keys, at)
	}
	return l, nil
}

// Target is the table, but for how to load it.
func (l Layout) Target(naming sqlconn.Naming) *sqlwrite.Table {
	return &sqlwrite.Table{
		Columns: l.Columns, Ledger: LedgerBeside(naming, l.Table), Transactional: true,
		// A row whose key is NULL would be added again.
		Upserts: l.Keys != nil && !slices.ContainsFunc(l.Keys, func(at int) bool { return !l.Columns[at].Field.NotNull }),
	}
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

// Merge is the standard upsert from a source whose columns are c0, c1 and so on. It updates all but the keys and the fixed columns.
func (l Layout) Merge(target, source string, fixed ...int) string {
	var on, set []string
	for i, name := range l.Names {
		if slices.Contains(l.Keys, i) {
			on = append(on, fmt.Sprintf("t.%s = s.c%d", name, i))
		} else if !slices.Contains(fixed, i) {
			set = append(set, fmt.Sprintf("%s = s.c%d", name, i))
		}
	}
	sql := fmt.Sprintf("MERGE INTO %s t USING %s s ON (%s)", target, source, strings.Join(on, " AND "))
	if set != nil {
		sql += " WHEN MATCHED THEN UPDATE SET " + strings.Join(set, ", ")
	}
	return sql + fmt.Sprintf(" WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)", strings.Join(l.Names, ", "), l.List(func(i int) string { return fmt.Sprint("s.c", i) }))
}

// InRuns calls load with up to most rows at a time. No call has a key twice, which MERGE would refuse.
func (l Layout) InRuns(rows []sqlwrite.Row, most int, load func([]sqlwrite.Row) error) error {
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

// Text is a value in ISO form, with an instant in UTC and a decimal without an exponent. NULL is empty.
func Text(row sqlwrite.Row, column int) string {
	c := &row.Batch.Columns[column]
	switch {
	case c.IsNull(row.Index):
		return ""
	case c.Kind == engine.Decimal && slices.ContainsFunc(c.BytesAt(row.Index), func(b byte) bool { return b|0x20 == 'e' }):
		d, _ := engine.SplitDecimal(c.BytesAt(row.Index))
		return string(d.AppendPlain(nil))
	}
	return string(engine.Formats{}.Printer(c.Kind)(nil, c, row.Index))
}

// Value is a value as drivers take it. Decimals and times are [Text].
func Value(row sqlwrite.Row, column int) driver.Value {
	switch c := &row.Batch.Columns[column]; {
	case c.IsNull(row.Index):
		return nil
	case c.Kind == engine.Int64:
		return c.Ints[row.Index]
	case c.Kind == engine.Bool:
		return c.Ints[row.Index] != 0
	case c.Kind == engine.Float32 || c.Kind == engine.Float64:
		return c.Floats[row.Index]
	case c.Kind == engine.Bytes:
		return append([]byte{}, c.BytesAt(row.Index)...)
	}
	return Text(row, column)
}

// WholeDigits refuses decimals that are not finite, or have too many digits before the point or far too many after it.
func WholeDigits(most int, native string) sqlwrite.Check {
	const smallest = -1000
	return func(c *engine.Column, row int) string {
		d, _ := engine.SplitDecimal(c.BytesAt(row))
		if highest, lowest := d.Span(); d.NaN || d.Infinite || highest >= max(most, 0) || lowest < smallest {
			return fmt.Sprintf("%.64s is out of range for %s", c.BytesAt(row), native)
		}
		return ""
	}
}

// Years refuses the dates and timestamps from before a year's start, or after 9999.
func Years(first int, kind engine.Kind, native string) sqlwrite.Check {
	least, _ := engine.EpochDay(first, 1, 1)
	most, _ := engine.EpochDay(9999, 12, 31)
	if kind != engine.Date {
		least, most = least*day, (most+1)*day-1
	}
	return sqlwrite.Between(least, most, native)
}

// EmptyIsNull warns of the values that a database cannot tell from NULL.
func EmptyIsNull(c *engine.Column, row int) string {
	if len(c.BytesAt(row)) == 0 {
		return "this database stores empty values as NULL"
	}
	return ""
}

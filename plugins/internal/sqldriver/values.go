package sqldriver

import (
	"database/sql/driver"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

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

package textformat

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// SQLLayout makes each row an INSERT statement.
type SQLLayout struct {
	Table string
	// Quote goes around column names. A backtick means MySQL, where a backslash
	// in a string must be doubled.
	Quote      string
	CommitSize int

	prefix string
}

func (l *SQLLayout) check(names []string) error {
	switch {
	case l.Table == "":
		return engine.BadKey("table", "is required when fileFormat is sql")
	case l.Quote == "":
		return engine.BadKey("quoteChar", "is required when fileFormat is sql: ` for MySQL, or \" for other databases")
	case len(names) == 0:
		return engine.BadKey("header", "is required when fileFormat is sql: list the column names")
	case l.CommitSize < 1:
		return engine.BadKey("commitSize", "must be at least 1")
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = l.Quote + strings.ReplaceAll(name, l.Quote, l.Quote+l.Quote) + l.Quote
	}
	l.prefix = "INSERT INTO " + l.Table + "(" + strings.Join(quoted, ",") + ") VALUES("
	return nil
}

func (f *file) appendInsert(b *engine.Batch, row int) *engine.DirtyRow {
	if len(b.Columns) != len(f.header) {
		return &engine.DirtyRow{Reason: fmt.Sprintf("the row has %d fields, but header has %d names", len(b.Columns), len(f.header))}
	}
	literal := guard{quote: '\'', escape: '\''}
	mysql := f.SQL.Quote == "`"
	text := append(f.text, f.SQL.prefix...)
	for i := range b.Columns {
		if i > 0 {
			text = append(text, ',')
		}
		switch c := &b.Columns[i]; {
		case c.IsNull(row):
			text = append(text, "NULL"...)
		case c.Kind == engine.Bytes && !f.base64 && mysql:
			text = append(hex.AppendEncode(append(text, "X'"...), c.BytesAt(row)), '\'')
		case c.Kind == engine.Bytes && !f.base64:
			text = append(hex.AppendEncode(append(text, `'\x`...), c.BytesAt(row)), '\'')
		case c.Kind == engine.Bool:
			text = f.columns[i].print(text, c, row)
		default:
			start := len(text)
			if text = f.columns[i].print(text, c, row); mysql {
				text = append(text[:start], strings.ReplaceAll(string(text[start:]), `\`, `\\`)...)
			}
			text = literal.quoted(text, start)
		}
	}
	f.text = append(append(text, ");"...), f.lineEnd...)
	return nil
}

func (f *file) appendCommit() { f.text = append(append(f.text, "commit;"...), f.lineEnd...) }

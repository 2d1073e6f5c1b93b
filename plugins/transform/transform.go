// Package transform has DataX's transformers, and dx_expr.
package transform

import (
	"fmt"

	"github.com/dray-sync/dray/engine"
)

// All returns every transformer.
func All() []engine.Plugin[engine.Transformer] {
	text := func(name, summary string, compile func(paras []string) (edit, error)) engine.Plugin[engine.Transformer] {
		return engine.Plugin[engine.Transformer]{Name: name, Summary: summary, SameKeysAs: "dx_filter", New: func() engine.Transformer { return &editor{name: name, compile: compile} }}
	}
	return []engine.Plugin[engine.Transformer]{
		text("dx_substr", "Keeps part of a value. paras: start, from 0; length.", substr),
		text("dx_replace", "Replaces part of a value. paras: start; length; the new text.", replace),
		text("dx_pad", "Fills or cuts a value to a length. paras: l or r; length; the filling.", pad),
		text("dx_digest", "Replaces a value by its digest. paras: md5 or sha1; toUpperCase or toLowerCase.", digest),
		{Name: "dx_filter", Summary: "Drops the rows that match. paras: like, not like, >, <, >=, <=, = or !=; a value.", New: func() engine.Transformer { return &filter{} }},
		{Name: "dx_expr", Summary: "Computes a column, or drops rows, by an expression.", New: func() engine.Transformer { return &expression{} }},
	}
}

// columnKeys are the keys of DataX's transformers.
type columnKeys struct {
	ColumnIndex int      `json:"columnIndex" opts:"required" help:"The reader's column, from 0."`
	Paras       []string `json:"paras" opts:"required" help:"The arguments."`
}

func (k columnKeys) fits(schema engine.Schema) error {
	if k.ColumnIndex < 0 || len(schema) > 0 && k.ColumnIndex >= len(schema) {
		return engine.BadKey("columnIndex", "the reader gives the columns 0 to %d", len(schema)-1)
	}
	return nil
}

// column is nil, and the rows are dirty, if a ragged source's rows are too short.
func (k columnKeys) column(b *engine.Batch, fates []engine.Fate) *engine.Column {
	if k.ColumnIndex < len(b.Columns) {
		return &b.Columns[k.ColumnIndex]
	}
	spoilAll(fates, fmt.Errorf("the row has %d fields, and so no column %d to transform", len(b.Columns), k.ColumnIndex))
	return nil
}

func spoilAll(fates []engine.Fate, err error) {
	for row := range fates {
		if fates[row].Kept() {
			fates[row].Dirty = err
		}
	}
}

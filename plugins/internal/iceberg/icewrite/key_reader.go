package icewrite

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/iceberg/iceread"
)

// keyReader reads the keys of the table's files, in the form that a task gives them.
type keyReader struct {
	scanner *iceread.Scanner
	first   iceberg.NestedField
	places  []int
	fit     func(*engine.Batch) (*engine.Batch, error)
}

func newKeyReader(d *draft) (*keyReader, error) {
	var k keyReader
	var fields []iceberg.NestedField
	for i, at := range d.plan.Key {
		fields = append(fields, d.currentField(at))
		k.places = append(k.places, i)
	}
	k.first = fields[0]
	layout, err := layoutOf(fields)
	if err != nil {
		return nil, err
	}
	for i := range layout.Columns {
		layout.Columns[i].Type.NotNull = true
	}
	// A key that does not fit is none of the run's.
	k.fit = newFitter(d.env, append(layout.Columns, orderColumn()), func(engine.DirtyRow) error { return nil }).Fit
	k.scanner, err = iceread.NewScanner(d.env, d.files, d.table, fields, nil)
	return &k, err
}

func (k *keyReader) read(ctx context.Context, file iceberg.DataFile, number int, use func(keyEntry) error) error {
	positions := engine.Column{Kind: engine.Int64}
	e := keyEntry{order: oldOrder, spot: spot{file: number}}
	return k.scanner.Read(ctx, file, func(columns []engine.Column, first int64) error {
		positions.Reset(engine.Int64)
		for row := range columns[0].Len() {
			positions.AppendInt(first + int64(row))
		}
		b, err := k.fit(engine.BatchOf(append(slices.Clip(columns), positions)))
		for row := 0; err == nil && row < b.Rows(); row++ {
			e.key = appendKey(e.key[:0], b.Columns, k.places, row)
			e.row = b.Columns[len(columns)].Ints[row]
			err = use(e)
		}
		return err
	})
}

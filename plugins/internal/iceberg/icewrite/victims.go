package icewrite

import (
	"context"
	"math/bits"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/iceberg/iceread"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetype"
)

// victim is a data file, with those of its rows that the run deletes.
type victim struct {
	path      string
	rows      int64
	spec      int32
	partition map[int]any
	// dead has a bit for each row, or is nil.
	dead []uint64
	// isOld says that the file is not the run's own.
	isOld bool
}

func victimOf(file iceberg.DataFile) *victim {
	return &victim{path: file.FilePath(), rows: file.Count(), spec: file.SpecID(), partition: file.Partition()}
}

func oldVictim(file iceberg.DataFile) *victim {
	v := victimOf(file)
	v.isOld = true
	return v
}

// kill passes over a row that the file does not have, as readers do.
func (v *victim) kill(row int64) {
	if row < 0 || row >= v.rows {
		return
	}
	if v.dead == nil {
		v.dead = make([]uint64, (v.rows+63)/64)
	}
	v.dead[row/64] |= 1 << (row % 64)
}

func (v *victim) count() (n int64) {
	for _, word := range v.dead {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// matching finds the rows that overwrite.where replaces.
func (d *draft) matching(ctx context.Context) (victims []*victim, _ error) {
	filter, err := d.filter(d.env, d.run.Target.Schema)
	if err != nil {
		return nil, err
	}
	// Only the condition's own columns are read.
	var fields []iceberg.NestedField
	for _, at := range filter.Columns() {
		fields = append(fields, d.currentField(at))
	}
	if fields == nil {
		fields = append(fields, d.currentField(0))
	}
	schema, err := icetype.Schema(fields)
	if err != nil {
		return nil, err
	}
	for i, at := range filter.Columns() {
		schema[i].Name = d.run.Target.Schema[at].Name
	}
	filter, err = d.filter(d.env, schema)
	if err != nil {
		return nil, err
	}
	scanner, err := iceread.NewScanner(d.env, d.files, d.table, fields, filter)
	if err != nil {
		return nil, err
	}
	var rows []int
	err = d.eachLive(ctx, d.old, iceberg.ManifestContentData, func(file iceberg.DataFile) error {
		v := oldVictim(file)
		err := scanner.Read(ctx, file, func(columns []engine.Column, first int64) error {
			rows = filter.Rows(columns, columns[0].Len(), rows[:0])
			for _, row := range rows {
				v.kill(first + int64(row))
			}
			return nil
		})
		if v.count() == v.rows {
			// So no bit is held for a file that goes as a whole.
			d.drop(v.path)
		} else if v.dead != nil {
			victims = append(victims, v)
		}
		return err
	})
	return victims, err
}

// currentField gives a written column as the table has it now, which may be wider than when the run was planned.
func (d *draft) currentField(place int) iceberg.NestedField {
	if f, found := d.table.Schema().FindFieldByID(d.plan.Fields[place]); found {
		return f
	}
	return d.plan.columns()[place]
}

func (d *draft) drop(path string) {
	if d.gone == nil {
		d.gone = map[string]bool{}
	}
	d.gone[path] = true
}

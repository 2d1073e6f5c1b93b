package hive

import (
	"slices"

	"github.com/dray-sync/dray/engine"
)

// Subset copies the rows of a batch that a writer keeps, with their keys.
type Subset struct {
	columns []engine.Column
	keys    engine.Column
}

// Of takes rows in order, and gives a batch that lasts until the next call.
func (s *Subset) Of(b *engine.Batch, rows []int) *engine.Batch {
	if len(rows) == b.Rows() {
		return b
	}
	s.columns = slices.Grow(s.columns[:0], len(b.Columns))[:len(b.Columns)]
	for i := range s.columns {
		s.columns[i].Reset(b.Columns[i].Kind)
		for _, row := range rows {
			s.columns[i].AppendFrom(&b.Columns[i], row)
		}
	}
	s.keys.Reset(engine.Text)
	for _, row := range rows {
		if row < b.Keys.Len() {
			s.keys.AppendBytes(b.Keys.BytesAt(row))
		}
	}
	fewer := engine.BatchOf(s.columns)
	fewer.Keys = s.keys
	return fewer
}

package engine

// TextOutput gives an Output that hands each row to use as text, as a dirty one is shown. A row that could be
// read has no Reason. It is for Dray's own use.
func TextOutput(schema Schema, maxRowBytes int, use func(DirtyRow) error) *Output {
	out := rowOutput(schema, maxRowBytes, use, func(b *Batch, row int) error {
		return use(DirtyRow{Values: b.Values(row)})
	})
	out.maxRows = 1
	return out
}

// rowOutput gives an Output whose rows go to use, and not to a task's sink.
func rowOutput(schema Schema, maxRowBytes int, reject func(DirtyRow) error, use func(b *Batch, row int) error) *Output {
	out := &Output{
		Columns: emptyColumns(schema), MaxRowBytes: maxRowBytes,
		maxRows: maxBatchRows, maxBytes: maxBatchBytes, pool: newBatchPool(), reject: reject,
	}
	out.send = func(b *Batch) (err error) {
		defer b.Release()
		for row := 0; row < b.rows && err == nil; row++ {
			err = use(b, row)
		}
		return err
	}
	return out
}

package engine

// Through returns an Output with other columns, for a reader that reworks rows before it gives them to o. pass gets
// each batch of them, and may keep none of its memory but what it trades through Put. Dirty rows go straight to o.
// Flush the result after its last row.
func (o *Output) Through(schema Schema, pass func(*Batch) error) *Output {
	inner := sideOutput(schema, o.MaxRowBytes, o.reject, pass)
	inner.copied = o.copied
	return inner
}

// TextOutput gives an Output that hands each row to use as text, as a dirty one is shown. A row that could be
// read has no Reason. It is for Dray's own use.
func TextOutput(schema Schema, maxRowBytes int, use func(DirtyRow) error) *Output {
	out := rowOutput(schema, maxRowBytes, use, func(b *Batch, row int) error {
		return use(DirtyRow{Values: b.Values(row)})
	})
	out.maxRows = 1
	return out
}

// sideOutput gives an Output whose batches go to pass, and not to a task's sink.
func sideOutput(schema Schema, maxRowBytes int, reject func(DirtyRow) error, pass func(*Batch) error) *Output {
	return &Output{
		Columns: emptyColumns(schema), MaxRowBytes: maxRowBytes,
		maxRows: maxBatchRows, maxBytes: maxBatchBytes, pool: newBatchPool(), reject: reject,
		send: func(b *Batch) error {
			defer b.Release()
			return pass(b)
		},
	}
}

// rowOutput is sideOutput for one row at a time.
func rowOutput(schema Schema, maxRowBytes int, reject func(DirtyRow) error, use func(b *Batch, row int) error) *Output {
	return sideOutput(schema, maxRowBytes, reject, func(b *Batch) (err error) {
		for row := 0; row < b.rows && err == nil; row++ {
			err = use(b, row)
		}
		return err
	})
}

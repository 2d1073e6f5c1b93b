package engine

import (
	"slices"
	"testing"
)

func TestPutJoinsAFewRowsToOthers(t *testing.T) {
	var sizes []int
	var got, want []int64
	out := &Output{Columns: []Column{{Kind: Int64}}, MaxRowBytes: 1 << 20, maxRows: maxBatchRows, maxBytes: maxBatchBytes, pool: newBatchPool()}
	out.send = func(b *Batch) error {
		sizes, got = append(sizes, b.Rows()), append(got, b.Columns[0].Ints...)
		b.Release()
		return nil
	}
	for _, rows := range []int{1, 2, 2000, 3000} {
		columns := []Column{{Kind: Int64}}
		for range rows {
			want = append(want, int64(len(want)))
			columns[0].AppendInt(want[len(want)-1])
		}
		if err := out.Put(columns); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(sizes, []int{2003, 3000}) || !slices.Equal(got, want) {
		t.Fatalf("the batches have %v rows; in order: %t", sizes, slices.Equal(got, want))
	}
}

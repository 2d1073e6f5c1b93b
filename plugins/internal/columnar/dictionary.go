package columnar

import (
	"github.com/dray-sync/dray/engine"
)

// Dictionary numbers the distinct values of a column, from 0.
type Dictionary struct {
	numbers map[string]int64
	// Values has each once, in order.
	Values engine.Column
}

// NewDictionary returns nil unless the sample repeats its values enough.
func NewDictionary(sample *engine.Column) *Dictionary {
	d := &Dictionary{numbers: map[string]int64{}}
	present := 0
	for row := range sample.Len() {
		if !sample.IsNull(row) {
			d.Number(sample.BytesAt(row))
			present++
		}
	}
	if present == 0 || 2*len(d.numbers) > present {
		return nil
	}
	return d
}

// Number adds the value if it is new.
func (d *Dictionary) Number(value []byte) int64 {
	n, known := d.numbers[string(value)]
	if !known {
		n = int64(len(d.numbers))
		d.numbers[string(value)] = n
		d.Values.AppendBytes(value)
	}
	return n
}

// Memory estimates what the dictionary takes. A nil one takes none.
func (d *Dictionary) Memory() int {
	if d == nil {
		return 0
	}
	return 2*len(d.Values.Data) + 64*len(d.numbers)
}

package columnar

import (
	"io"

	"github.com/dray-sync/dray/engine"
)

const (
	// GroupBytes is the memory that a row group or stripe may take before it is written.
	GroupBytes = 32 << 20
	// Each column leaves a block part empty.
	spoolBlock = 8 << 10
)

// Arena lends memory to the spools of one file, so that each group reuses the last one's.
type Arena struct {
	free [][]byte
	// Held counts the bytes in all spools.
	Held int
}

// Spool gathers bytes until their place in the file is reached.
type Spool struct {
	Arena  *Arena
	blocks [][]byte
	Size   int64
}

// Add copies p.
func (s *Spool) Add(p []byte) {
	a := s.Arena
	s.Size, a.Held = s.Size+int64(len(p)), a.Held+len(p)
	for len(p) > 0 {
		if n := len(s.blocks); n == 0 || len(s.blocks[n-1]) == spoolBlock {
			if len(a.free) == 0 {
				a.free = append(a.free, make([]byte, 0, spoolBlock))
			}
			s.blocks, a.free = append(s.blocks, a.free[len(a.free)-1]), a.free[:len(a.free)-1]
		}
		last := &s.blocks[len(s.blocks)-1]
		n := min(len(p), spoolBlock-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

// Drain writes all to w, and empties the spool.
func (s *Spool) Drain(w io.Writer) (err error) {
	for _, block := range s.blocks {
		if err == nil {
			_, err = w.Write(block)
		}
		s.Arena.free = append(s.Arena.free, block[:0])
	}
	s.Arena.Held -= int(s.Size)
	s.blocks, s.Size = s.blocks[:0], 0
	return err
}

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

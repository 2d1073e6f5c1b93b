package parquet

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/plugins/internal/hive"
)

// Summary describes a finished file.
type Summary struct {
	Size int64
	// Groups has the offset of each row group.
	Groups []int64
	// Metrics has the primitive columns that lie in no list or map.
	Metrics []Metrics
}

// Metrics are those of one column in a whole file. Values counts NULL and NaN too.
type Metrics struct {
	ID     int   `json:"id"`
	Size   int64 `json:"size"`
	Values int64 `json:"values"`
	Nulls  int64 `json:"nulls"`
	// NaNs is set for floats.
	NaNs *int64 `json:"nans,omitempty"`
	// Lower and Upper are in Iceberg's binary form, or nil.
	Lower []byte `json:"lower"`
	Upper []byte `json:"upper"`
}

// counter counts the bytes that pass through it.
type counter struct {
	io.Writer
	size int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.size += int64(n)
	return n, err
}

// summary comes from the statistics of the pages, so it takes no work for each value.
func (w *writer) summary(size int64) Summary {
	s := Summary{Size: size}
	for _, group := range w.groups {
		s.Groups = append(s.Groups, group.Columns[0].Offset)
	}
	for i, l := range w.leaves {
		if l.leaf.repeats == 0 {
			s.Metrics = append(s.Metrics, w.metrics(i))
		}
	}
	return s
}

func (w *writer) metrics(column int) Metrics {
	n, total := w.leaves[column].leaf, w.leaves[column].total
	m := Metrics{ID: int(n.id), Nulls: total.nulls}
	if n.isFloat() {
		m.NaNs = &total.nans
	}
	for _, group := range w.groups {
		m.Size += group.Columns[column].Metadata.PackedSize
		m.Values += group.Columns[column].Metadata.Values
	}
	if !total.isUnbounded && total.least != nil {
		m.Lower = n.lakeBound(total.least)
		m.Upper = n.lakeBound(total.most)
	}
	return m
}

func (n *node) isFloat() bool { return n.physical == format.Float || n.physical == format.Double }

func (n *node) lakeBound(plain []byte) []byte {
	switch {
	case n.annotation != "DECIMAL":
		return plain
	case n.isBinary():
		return hive.Shortest(plain)
	}
	return hive.Shortest(binary.BigEndian.AppendUint64(nil, uint64(integerOf(plain))))
}

// columnTotal sums up a column's pages in all row groups.
type columnTotal struct {
	bounds
	nulls, nans int64
	isUnbounded bool
}

// addToTotal looks at a page's values only if it has no bounds, which a NaN may be the reason for.
func (l *leafWriter) addToTotal(page bounds, isNull bool) {
	t, n := &l.total, l.leaf
	t.nulls += l.nulls
	switch {
	case isNull:
	case l.index.isUnbounded:
		t.isUnbounded = true
		for plain := l.plain; n.isFloat() && len(plain) > 0; plain = plain[n.size():] {
			if math.IsNaN(floatOf(plain[:n.size()])) {
				t.nans++
			}
		}
	case t.least == nil:
		t.bounds = page
	default:
		t.least = slices.MinFunc([][]byte{t.least, page.least}, n.compare)
		t.most = slices.MaxFunc([][]byte{t.most, page.most}, n.compare)
	}
}

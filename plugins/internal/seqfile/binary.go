package seqfile

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

// emptyMark stands for empty text, since an empty cell is NULL.
const emptyMark = 0xbf

// binaryPrinter turns the cells of LazyBinaryColumnarSerDe into text.
type binaryPrinter struct {
	types   []hive.Type
	formats engine.Formats
	text    []byte
	one     engine.Column
}

// print replaces each cell with its text, or with nil for NULL.
func (p *binaryPrinter) print(cells [][]byte) error {
	p.text = p.text[:0]
	for i, cell := range cells {
		t := &p.types[i]
		switch kind := t.Kind(); {
		case len(cell) == 0:
			cells[i] = nil
		case kind == engine.Text && len(cell) == 1 && cell[0] == emptyMark:
			cells[i] = cell[:0]
		case kind != engine.Text && kind != engine.Bytes:
			if p.one.Reset(kind); !appendBinary(&p.one, t, cell) {
				return fmt.Errorf("the value of column %d is not of type %s: check rcTypes", i, t)
			}
			if kind == engine.Timestamp {
				p.one.Kind, p.one.Ints[0] = engine.Instant, hive.InstantFromOldJava(p.formats.Zone, p.one.Ints[0])
			}
			start := len(p.text)
			p.text = engine.Formats{Zone: p.formats.Zone}.Printer(p.one.Kind)(p.text, &p.one, 0)
			cells[i] = p.text[start:]
		}
	}
	return nil
}

func appendBinary(dst *engine.Column, t *hive.Type, cell []byte) (ok bool) {
	if size := map[string]int{"boolean": 1, "tinyint": 1, "smallint": 2, "float": 4, "double": 8}[t.Name]; size > 0 && size != len(cell) {
		return false
	}
	switch t.Name {
	case "boolean", "tinyint":
		dst.AppendInt(int64(int8(cell[0])))
	case "smallint":
		dst.AppendInt(int64(int16(binary.BigEndian.Uint16(cell))))
	case "float":
		dst.AppendFloat(float64(math.Float32frombits(binary.BigEndian.Uint32(cell))))
	case "double":
		dst.AppendFloat(math.Float64frombits(binary.BigEndian.Uint64(cell)))
	case "decimal":
		scale, rest, _ := cutVint(cell)
		size, rest, ok := cutVint(rest)
		if !ok || size != int64(len(rest)) || size > 2*hive.UnscaledSize || max(scale, -scale) > hive.MaxPrecision || scale == math.MinInt64 {
			return false
		}
		dst.AppendBytes(hive.AppendDecimal(nil, rest, int(scale)))
	case "timestamp":
		return appendTimestamp(dst, cell)
	default:
		v, rest, ok := cutVint(cell)
		if t.Name == "date" {
			v = hive.FromJulian(int64(int32(v)))
		}
		dst.AppendInt(v)
		return ok && len(rest) == 0
	}
	return true
}

// appendTimestamp reads 31 bits of seconds and a flag for more: the nanoseconds
// with their digits reversed, which if negative say that the seconds' high bits follow.
func appendTimestamp(dst *engine.Column, cell []byte) (ok bool) {
	if len(cell) < 4 {
		return false
	}
	head, rest := binary.BigEndian.Uint32(cell), cell[4:]
	seconds, reversed, ok := int64(head&math.MaxInt32), int64(0), true
	if head>>31 != 0 {
		reversed, rest, ok = cutVint(rest)
	}
	if reversed < 0 {
		var high int64
		high, rest, ok = cutVint(rest)
		seconds, reversed = seconds|int64(int16(high))<<31, ^reversed
	}
	var nanos int64
	for range 9 {
		if reversed > 0 {
			nanos, reversed = nanos*10+reversed%10, reversed/10
		} else {
			nanos *= 10
		}
	}
	dst.AppendTimestamp(seconds, int32(nanos))
	return ok && len(rest) == 0
}

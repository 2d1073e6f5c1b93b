package files

import (
	"encoding/binary"
	"math"

	"github.com/dray-sync/dray/engine"
)

// appendValue stores 0 for NULL, or else 1 more than the length or the
// nanoseconds, and then the value.
func appendValue(dst []byte, c *engine.Column, row int) []byte {
	switch {
	case c.IsNull(row):
		return append(dst, 0)
	case c.Kind <= engine.Decimal:
		return append(binary.AppendUvarint(dst, uint64(len(c.BytesAt(row)))+1), c.BytesAt(row)...)
	case c.Kind == engine.Float32 || c.Kind == engine.Float64:
		return binary.LittleEndian.AppendUint64(append(dst, 1), math.Float64bits(c.Floats[row]))
	case c.Kind >= engine.Timestamp:
		return binary.AppendVarint(binary.AppendUvarint(dst, uint64(c.Nanos[row])+1), c.Ints[row])
	}
	return binary.AppendVarint(append(dst, 1), c.Ints[row])
}

func takeValue(c *engine.Column, stored []byte) (rest []byte) {
	head, n := binary.Uvarint(stored)
	switch rest = stored[n:]; {
	case head == 0:
		c.AppendNull()
		return rest
	case c.Kind <= engine.Decimal:
		c.AppendBytes(rest[:head-1])
		return rest[head-1:]
	case c.Kind == engine.Float32 || c.Kind == engine.Float64:
		c.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(rest)))
		return rest[8:]
	}
	v, n := binary.Varint(rest)
	if c.Kind >= engine.Timestamp {
		c.AppendTimestamp(v, int32(head-1))
	} else {
		c.AppendInt(v)
	}
	return rest[n:]
}

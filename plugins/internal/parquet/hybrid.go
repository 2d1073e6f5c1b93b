package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// hybrid decodes Parquet's mix of repeated and bit-packed runs.
type hybrid struct {
	data  []byte
	width int
	// damaged says that more was asked for than data holds.
	damaged bool

	left   int
	value  uint32
	packed []byte
	bit    int
}

func (h *hybrid) next() uint32 {
	for h.left == 0 {
		h.readHeader()
	}
	if h.left--; h.packed == nil {
		return h.value
	}
	h.bit += h.width
	return uint32(bitsAt(h.packed, h.bit-h.width, h.width))
}

// nextRun passes from 1 to most values that are the same.
func (h *hybrid) nextRun(most int) (value uint32, count int) {
	value = h.next()
	more := min(most-1, h.left)
	switch {
	case h.packed == nil:
	case h.width == 1 && more > 0:
		const window = 56
		more = min(more, bits.TrailingZeros64(bitsAt(h.packed, h.bit, window)^-uint64(value)), window)
		h.bit += more
	default:
		more = 0
	}
	h.left -= more
	return value, 1 + more
}

func (h *hybrid) readHeader() {
	header, n := binary.Uvarint(h.data)
	count := int(min(header>>1, math.MaxInt32))
	size := (h.width + 7) / 8
	h.packed, h.value, h.bit = nil, 0, 0
	switch {
	case h.width == 0:
		h.left = math.MaxInt
	case n <= 0 || header&1 == 0 && len(h.data) < n+size:
		h.left, h.damaged = math.MaxInt, true
	case header&1 == 0:
		h.left, h.value, h.data = count, uint32(bitsAt(h.data[n:], 0, h.width)), h.data[n+size:]
	default:
		// Some writers leave out the padding of the last run.
		size = min(count*h.width, len(h.data)-n)
		h.left, h.packed, h.data = size*8/h.width, h.data[n:], h.data[n+size:]
	}
}

// bitsAt reads a little-endian value of up to 56 bits.
func bitsAt(data []byte, bit, width int) uint64 {
	if data = data[bit>>3:]; len(data) < 8 {
		var padded [8]byte
		copy(padded[:], data)
		return binary.LittleEndian.Uint64(padded[:]) >> (bit & 7) & (1<<width - 1)
	}
	return binary.LittleEndian.Uint64(data) >> (bit & 7) & (1<<width - 1)
}

// appendHybrid encodes values as one run, which is repeated if they are all the same.
func appendHybrid[Value uint8 | uint32](dst []byte, values []Value, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	if !slices.ContainsFunc(values, func(v Value) bool { return v != values[0] }) {
		dst = binary.AppendUvarint(dst, uint64(len(values))<<1)
		return binary.LittleEndian.AppendUint32(dst, uint32(values[0]))[:len(dst)+(width+7)/8]
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	end := len(dst) + groups*width
	dst = appendPacked(dst, values, width)
	return append(dst, make([]byte, end-len(dst))...)
}

func appendPacked[Value uint8 | uint32](dst []byte, values []Value, width int) []byte {
	var pending uint64
	held := 0
	for _, v := range values {
		pending |= uint64(v) << (held & 31)
		if held += width; held >= 32 {
			dst, pending, held = binary.LittleEndian.AppendUint32(dst, uint32(pending)), pending>>32, held-32
		}
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(pending))[:len(dst)+(held+7)/8]
}

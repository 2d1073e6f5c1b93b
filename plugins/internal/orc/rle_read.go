package orc

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The sub-encodings of version 2, from a run's first two bits.
const (
	runShortRepeat = iota
	runDirect
	runPatchedBase
	runDelta

	minRepeat = 3
	maxRun    = 512
)

// byteRuns decodes run-length encoded bytes, and booleans packed in them.
type byteRuns struct {
	*stream
	left    int
	repeats bool
	value   byte

	bits     byte
	bitsLeft int
}

func (r *byteRuns) next() byte {
	if r.left == 0 {
		header := int(int8(r.byte()))
		if r.left, r.repeats = -header, header >= 0; r.repeats {
			r.left, r.value = header+minRepeat, r.byte()
		}
	}
	if r.left--; r.repeats {
		return r.value
	}
	return r.byte()
}

func (r *byteRuns) nextBool() bool {
	if r.bitsLeft == 0 {
		r.bits, r.bitsLeft = r.next(), 8
	}
	r.bitsLeft--
	return r.bits>>r.bitsLeft&1 != 0
}

// intRuns decodes run-length encoded integers.
type intRuns struct {
	*stream
	signed, version2 bool

	values []int64
	at     int
	packed []byte
}

func (r *intRuns) next() int64 {
	if r.at == len(r.values) {
		r.readRun()
	}
	r.at++
	return r.values[r.at-1]
}

func (r *intRuns) fromWire(v uint64) int64 {
	if r.signed {
		return protowire.DecodeZigZag(v)
	}
	return int64(v)
}

func (r *intRuns) progression(count int, first, step int64) {
	for range count {
		r.values, first = append(r.values, first), first+step
	}
}

// readRun gives at least one value.
func (r *intRuns) readRun() {
	r.values, r.at = r.values[:0], 0
	header := r.byte()
	switch {
	case !r.version2 && header < 0x80:
		step := int64(int8(r.byte()))
		r.progression(int(header)+minRepeat, r.fromWire(r.varint()), step)
	case !r.version2:
		for range 256 - int(header) {
			r.values = append(r.values, r.fromWire(r.varint()))
		}
	case header>>6 == runShortRepeat:
		r.progression(int(header&7)+minRepeat, r.fromWire(r.bigEndian(int(header>>3&7)+1)), 0)
	default:
		r.readLongRun(header)
	}
}

func (r *intRuns) readLongRun(header byte) {
	code, count := header>>1&31, (int(header&1)<<8|int(r.byte()))+1
	switch header >> 6 {
	case runDirect:
		r.values = r.unpack(r.values, count, widthOf(code))
		for i := 0; r.signed && i < count; i++ {
			r.values[i] = protowire.DecodeZigZag(uint64(r.values[i]))
		}
	case runPatchedBase:
		r.readPatched(count, widthOf(code))
	default:
		first, step := r.fromWire(r.varint()), protowire.DecodeZigZag(r.varint())
		if code == 0 || count < 2 {
			r.progression(count, first, step)
			return
		}
		r.values = r.unpack(append(r.values, first, first+step), count-2, widthOf(code))
		for i := 2; i < count; i++ {
			if step < 0 {
				r.values[i] = -r.values[i]
			}
			r.values[i] += r.values[i-1]
		}
	}
}

func (r *intRuns) readPatched(count, width int) {
	third, fourth := r.byte(), r.byte()
	baseBytes, patchWidth, gapWidth, patches := int(third>>5)+1, widthOf(third&31), int(fourth>>5)+1, int(fourth&31)
	base, sign := int64(r.bigEndian(baseBytes)), int64(1)<<(8*baseBytes-1)
	if base&sign != 0 {
		base = -(base &^ sign)
	}
	r.values = r.unpack(r.values, count, width)
	var list [31]int64
	at := 0
	for _, patch := range r.unpack(list[:0], patches, widthOf(codeOf(min(gapWidth+patchWidth, 64)))) {
		if at += int(uint64(patch) >> patchWidth); at >= count || gapWidth+patchWidth > 64 {
			r.fail(errDamaged)
			return
		}
		r.values[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range r.values {
		r.values[i] += base
	}
}

// widthOf is the number of bits that a run's 5-bit code stands for.
func widthOf(code byte) int {
	if code < 24 {
		return int(code) + 1
	}
	return [...]int{26, 28, 30, 32, 40, 48, 56, 64}[code-24]
}

// codeOf is the code of the narrowest width with this many bits.
func codeOf(bits int) (code byte) {
	for widthOf(code) < bits {
		code++
	}
	return code
}

// unpack appends big-endian values, of which one past 56 bits is aligned to bytes.
func (r *intRuns) unpack(dst []int64, count, width int) []int64 {
	size := (count*width + 7) / 8
	r.packed = slices.Grow(r.appendBytes(r.packed[:0], int64(size)), size+8)
	padded := r.packed[:size+8]
	for bit := 0; bit < count*width; bit += width {
		dst = append(dst, int64(binary.BigEndian.Uint64(padded[bit>>3:])<<(bit&7)>>(64-width)))
	}
	return dst
}

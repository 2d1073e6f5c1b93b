package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"
	"github.com/segmentio/asm/ascii"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/swar"
	"github.com/dray-sync/dray/plugins/internal/columnar"
)

const (
	pageBytes = 128 << 10
	// With many columns, pages are smaller, so that those being filled take about this much in all.
	allPagesBytes = 4 << 20
	minPageBytes  = 4 << 10
	// A column whose dictionary outgrows this goes on in the plain encoding.
	maxDictionary = 2 << 20
)

// leafWriter encodes one column, a row group at a time.
type leafWriter struct {
	w     *writer
	leaf  *node
	spool columnar.Spool

	// The page's values are in plain, or in numbers if they are booleans or numbered.
	definitions, repetitions []uint8
	plain                    []byte
	numbers                  []uint32
	numbered                 bool
	dictionary               *columnar.Dictionary

	// nulls counts those of the page, and pageStart is its first row in the group.
	nulls, pageStart int64

	chunk  chunkMetadata
	index  chunkIndex
	total  columnTotal
	warned bool
}

func (l *leafWriter) pending() int {
	return len(l.plain) + len(l.definitions) + len(l.repetitions) + 4*len(l.numbers)
}

func (l *leafWriter) addLevels(repeats, defined uint32) {
	if l.definitions = append(l.definitions, uint8(defined)); defined < l.leaf.defined {
		l.nulls++
	}
	if l.leaf.repeats > 0 {
		l.repetitions = append(l.repetitions, uint8(repeats))
	}
}

// addColumn adds a column that is not nested.
func (l *leafWriter) addColumn(values *engine.Column) {
	if l.w.groupRows == 0 && l.leaf.physical == format.ByteArray && l.leaf.annotation != "DECIMAL" {
		l.dictionary = columnar.NewDictionary(values)
		l.numbered = l.dictionary != nil
		l.index.isASCII = true
	}
	l.index.isASCII = l.index.isASCII && ascii.Valid(values.Data)
	rows, definitions, defined := values.Len(), l.definitions, uint8(l.leaf.defined)
	for from := 0; from < rows; {
		to := from
		for ; to < rows && !values.IsNull(to); to++ {
			definitions = append(definitions, defined)
		}
		l.addValues(values, from, to)
		for from = to; from < rows && values.IsNull(from); from++ {
			definitions = append(definitions, 0)
			l.nulls++
		}
	}
	l.definitions = definitions
}

// addValues adds a run of rows that are not NULL.
func (l *leafWriter) addValues(c *engine.Column, from, to int) {
	le, plain := binary.LittleEndian, l.plain
	switch l.leaf.physical {
	case format.Boolean:
		for _, v := range c.Ints[from:to] {
			l.numbers = append(l.numbers, uint32(v))
		}
	case format.Int32, format.Int64:
		plain = l.appendIntegers(plain, l.integersOf(c, from, to))
	case format.Int96:
		for row := from; row < to; row++ {
			days, seconds := floorDivide(c.Ints[row], secondsPerDay)
			plain = le.AppendUint32(le.AppendUint64(plain, uint64(seconds*1e9+int64(c.Nanos[row]))), uint32(days+julianEpoch))
		}
	case format.Float:
		for _, v := range c.Floats[from:to] {
			plain = le.AppendUint32(plain, math.Float32bits(float32(v)))
		}
	case format.Double:
		for _, v := range c.Floats[from:to] {
			plain = le.AppendUint64(plain, math.Float64bits(v))
		}
	case format.ByteArray:
		for row := from; row < to; row++ {
			if l.numbered {
				l.numbers = append(l.numbers, uint32(l.dictionary.Number(c.BytesAt(row))))
			} else {
				plain = appendByteArray(plain, c.BytesAt(row))
			}
		}
	default:
		for _, end := range c.Ends[from:to] {
			plain = swar.Append(plain, c.Data[end-l.leaf.length:end])
		}
	}
	l.plain = plain
}

func appendByteArray(dst, value []byte) []byte {
	return swar.Append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value)
}

func (l *leafWriter) appendIntegers(dst []byte, values []int64) []byte {
	narrow := l.leaf.physical == format.Int32
	for _, v := range values {
		if narrow {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(v))
		} else {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
		}
	}
	return dst
}

// integersOf gives values as they are stored. They last until the next call.
func (l *leafWriter) integersOf(c *engine.Column, from, to int) []int64 {
	integers := l.w.integers[:0]
	switch c.Kind {
	case engine.Bytes:
		for _, end := range c.Ends[from:to] {
			integers = append(integers, int64(binary.BigEndian.Uint64(c.Data[end-8:])))
		}
	case engine.Time:
		return l.microsOf(c.Ints[from:to])
	case engine.Timestamp, engine.Instant:
		perSecond := l.leaf.perSecond()
		for row := from; row < to; row++ {
			if int64(c.Nanos[row])%(1e9/perSecond) != 0 && !l.warned {
				l.warnOfFractions()
			}
			integers = append(integers, c.Ints[row]*perSecond+int64(c.Nanos[row])/(1e9/perSecond))
		}
	default:
		return c.Ints[from:to]
	}
	l.w.integers = integers
	return integers
}

func (l *leafWriter) warnOfFractions() {
	l.warned = true
	l.w.env.Warnf("column %s: fractions of a second are lost to fit %s", l.leaf.path[0], l.leaf.annotation)
}

func (l *leafWriter) endPageIfFull() error {
	outgrown := l.numbered && l.dictionary.Memory() > maxDictionary
	if l.pending() < l.w.pageBytes && l.w.groupRows-l.pageStart < pageRows && !outgrown {
		return nil
	}
	err := l.endPage()
	l.numbered = l.numbered && !outgrown
	return err
}

func appendLevels(dst []byte, levels []uint8, most uint32) []byte {
	if most == 0 {
		return dst
	}
	at := len(dst)
	dst = appendHybrid(append(dst, 0, 0, 0, 0), levels, bits.Len32(most))
	binary.LittleEndian.PutUint32(dst[at:], uint32(len(dst)-at-4))
	return dst
}

func (l *leafWriter) endPage() error {
	if len(l.definitions) == 0 {
		return nil
	}
	l.indexPage()
	header := dataPageHeader{Values: int32(len(l.definitions)), Encoding: format.Plain, Definitions: format.RLE, Repetitions: format.RLE}
	page := appendLevels(appendLevels(l.w.page[:0], l.repetitions, l.leaf.repeats), l.definitions, l.leaf.defined)
	if l.numbered {
		width := max(bits.Len(uint(l.dictionary.Values.Len()-1)), 1)
		header.Encoding, page = oldDictionary, appendHybrid(append(page, byte(width)), l.numbers, width)
	} else {
		page = append(appendPacked(page, l.numbers, 1), l.plain...)
	}
	l.chunk.Values += int64(header.Values)
	l.w.page, l.definitions, l.repetitions, l.numbers, l.plain = page, l.definitions[:0], l.repetitions[:0], l.numbers[:0], l.plain[:0]
	return l.addPage(&l.spool, pageHeader{Type: format.DataPage, Data: &header}, header.Encoding, page)
}

func (l *leafWriter) addPage(to *columnar.Spool, header pageHeader, encoding format.Encoding, page []byte) (err error) {
	if l.w.packed, err = l.w.blocks.Pack(l.w.packed, page); err != nil {
		return err
	}
	header.PlainSize, header.PackedSize = int32(len(page)), int32(len(l.w.packed))
	head, err := marshal(&header)
	to.Add(head)
	to.Add(l.w.packed)
	l.chunk.PlainSize += int64(len(head) + len(page))
	if !slices.Contains(l.chunk.Encodings, encoding) {
		l.chunk.Encodings = append(l.chunk.Encodings, encoding)
	}
	return err
}

// endChunk writes the column's share of the row group.
func (l *leafWriter) endChunk() (chunkMetadata, pendingIndex, error) {
	w, first := l.w, columnar.Spool{Arena: &l.w.arena}
	err := l.endPage()
	if l.dictionary != nil && err == nil {
		entries := &l.dictionary.Values
		w.page = w.page[:0]
		for i := range entries.Len() {
			w.page = appendByteArray(w.page, entries.BytesAt(i))
		}
		header := format.DictionaryPageHeader{NumValues: int32(entries.Len()), Encoding: oldDictionary}
		err = l.addPage(&first, pageHeader{Type: format.DictionaryPage, Dictionary: &header}, header.Encoding, w.page)
		l.chunk.DictionaryOffset = w.offset
	}
	m := l.chunk
	m.Type, m.Path, m.Codec = l.leaf.physical, l.leaf.path, format.CompressionCodec(slices.Index(codecs(), w.Codec))
	m.Encodings, m.DataOffset, m.PackedSize = append(m.Encodings, format.RLE), w.offset+first.Size, first.Size+l.spool.Size
	var index pendingIndex
	if err == nil {
		index, err = l.endIndex(&m)
	}
	l.chunk, l.dictionary, l.numbered = chunkMetadata{}, nil, false
	if err == nil {
		err = first.Drain(w.out)
	}
	if err == nil {
		err = l.spool.Drain(w.out)
	}
	return m, index, err
}

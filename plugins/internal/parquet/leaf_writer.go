package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

const (
	pageBytes = 128 << 10
	// A column whose dictionary outgrows this goes on in the plain encoding.
	maxDictionary = 2 << 20
)

// leafWriter encodes one column, a row group at a time.
type leafWriter struct {
	w     *writer
	leaf  *node
	spool columnar.Spool

	// The page's values are in plain, or in numbers if they are booleans or numbered.
	definitions, repetitions []uint32
	plain                    []byte
	numbers                  []uint32
	numbered                 bool
	dictionary               *columnar.Dictionary

	chunk       chunkMetadata
	nulls       int64
	least, most int64
	bounded     bool
	warned      bool
}

func (l *leafWriter) pending() int {
	return len(l.plain) + 4*(len(l.definitions)+len(l.repetitions)+len(l.numbers))
}

func (l *leafWriter) addLevels(repeats, defined uint32) {
	if l.definitions = append(l.definitions, defined); defined < l.leaf.defined {
		l.nulls++
	}
	if l.leaf.repeats > 0 {
		l.repetitions = append(l.repetitions, repeats)
	}
}

// addColumn adds a column that is not nested.
func (l *leafWriter) addColumn(values *engine.Column) {
	if l.w.groupRows == 0 && l.leaf.physical == format.ByteArray && l.leaf.annotation != "DECIMAL" {
		l.dictionary = columnar.NewDictionary(values)
		l.numbered = l.dictionary != nil
	}
	for row := range values.Len() {
		if values.IsNull(row) {
			l.addLevels(0, 0)
			continue
		}
		if l.definitions = append(l.definitions, l.leaf.defined); l.numbered {
			l.numbers = append(l.numbers, uint32(l.dictionary.Number(values.BytesAt(row))))
		} else {
			l.addPlain(values, row)
		}
	}
}

func (l *leafWriter) addPlain(c *engine.Column, row int) {
	le := binary.LittleEndian
	switch l.leaf.physical {
	case format.Boolean:
		l.numbers = append(l.numbers, uint32(c.Ints[row]))
	case format.Int32, format.Int64:
		v := l.integerOf(c, row)
		if !l.bounded {
			l.least, l.most, l.bounded = v, v, true
		}
		l.least, l.most, l.plain = min(l.least, v), max(l.most, v), l.appendInteger(l.plain, v)
	case format.Int96:
		days, seconds := floorDivide(c.Ints[row], secondsPerDay)
		l.plain = le.AppendUint32(le.AppendUint64(l.plain, uint64(seconds*1e9+int64(c.Nanos[row]))), uint32(days+julianEpoch))
	case format.Float:
		l.plain = le.AppendUint32(l.plain, math.Float32bits(float32(c.Floats[row])))
	case format.Double:
		l.plain = le.AppendUint64(l.plain, math.Float64bits(c.Floats[row]))
	case format.ByteArray:
		l.plain = appendByteArray(l.plain, c.BytesAt(row))
	default:
		l.plain = append(l.plain, c.BytesAt(row)[hive.UnscaledSize-l.leaf.length:]...)
	}
}

func appendByteArray(dst, value []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}

func (l *leafWriter) appendInteger(dst []byte, v int64) []byte {
	if l.leaf.physical == format.Int32 {
		return binary.LittleEndian.AppendUint32(dst, uint32(v))
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(v))
}

func (l *leafWriter) integerOf(c *engine.Column, row int) int64 {
	switch c.Kind {
	case engine.Bytes:
		return int64(binary.BigEndian.Uint64(c.BytesAt(row)[hive.UnscaledSize-8:]))
	case engine.Timestamp, engine.Instant:
		perSecond := l.leaf.perSecond()
		if int64(c.Nanos[row])%(1e9/perSecond) != 0 && !l.warned {
			l.warned = true
			l.w.env.Warnf("column %s: fractions of a second are lost to fit %s", l.leaf.path[0], l.leaf.annotation)
		}
		return c.Ints[row]*perSecond + int64(c.Nanos[row])/(1e9/perSecond)
	}
	return c.Ints[row]
}

func (l *leafWriter) endPageIfFull() error {
	outgrown := l.numbered && l.dictionary.Memory() > maxDictionary
	if l.pending() < pageBytes && !outgrown {
		return nil
	}
	err := l.endPage()
	l.numbered = l.numbered && !outgrown
	return err
}

func appendLevels(dst []byte, levels []uint32, most uint32) []byte {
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
func (l *leafWriter) endChunk() (chunkMetadata, error) {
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
	if l.bounded {
		least, most := l.appendInteger(nil, l.least), l.appendInteger(nil, l.most)
		m.Statistics = &format.Statistics{Min: least, Max: most, MinValue: least, MaxValue: most, NullCount: l.nulls}
	}
	l.chunk, l.dictionary, l.numbered, l.nulls, l.bounded = chunkMetadata{}, nil, false, 0, false
	if err == nil {
		err = first.Drain(w.out)
	}
	if err == nil {
		err = l.spool.Drain(w.out)
	}
	return m, err
}

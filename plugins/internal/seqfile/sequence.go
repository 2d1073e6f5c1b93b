package seqfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

var errEnough = errors.New("the first row has been seen")

// Sequence is a [files.Decoder] of SequenceFiles whose values are lines of text. Keys are ignored.
type Sequence struct {
	evenCuts
	Text *textformat.Decoder
}

func (d Sequence) Describe(env *engine.Env, in *files.Input, src *engine.Source) (bool, error) {
	width := 0
	err := eachLine(in, files.Range{To: in.Size}, func(line []byte) error {
		width = len(d.Text.NewRecords(env, nil, nil).Split(line))
		return errEnough
	})
	if err != nil && !errors.Is(err, errEnough) {
		return false, err
	}
	return d.Text.DescribeRecords(env, width, src)
}

func (d Sequence) Decode(env *engine.Env, in *files.Input, src *engine.Source, r files.Range, out *engine.Output) error {
	var number int64
	records := d.Text.NewRecords(env, out, placeOf(in, r, &number))
	return eachLine(in, r, func(line []byte) error {
		if number++; len(line) == 0 && len(src.Schema) > 1 {
			return nil
		}
		return records.AddLine(line)
	})
}

func eachLine(in *files.Input, r files.Range, use func(line []byte) error) error {
	c, err := open(in, "seq")
	if err != nil {
		return err
	}
	isText := c.valueClass == "org.apache.hadoop.io.Text"
	if !isText && c.valueClass != "org.apache.hadoop.io.BytesWritable" {
		return fmt.Errorf("its values are %.100q, and Dray reads only Text and BytesWritable", c.valueClass)
	}
	value := func(stored []byte) {
		size, line, ok := cutVint(stored)
		if !isText && len(stored) >= 4 {
			size, line, ok = int64(binary.BigEndian.Uint32(stored)), stored[4:], true
		}
		if !ok || size != int64(len(line)) {
			c.fail(errDamaged)
		} else if c.err == nil {
			c.err = use(line)
		}
	}
	var b sequenceBuffers
	for c.enter(r); c.more(r); {
		if c.inBlocks {
			c.readBlock(&b, value)
			continue
		}
		size, keySize := c.int32(), c.int32()
		if b.packed = c.read(b.packed, size); keySize < 0 || keySize > int64(len(b.packed)) {
			c.fail(errDamaged)
			break
		}
		value(c.expand(&b.values, b.packed[keySize:], maxBlock))
	}
	return c.err
}

type sequenceBuffers struct{ packed, lengths, values []byte }

func (c *container) readBlock(b *sequenceBuffers, value func(stored []byte)) {
	count := c.vint()
	next := func() []byte {
		b.packed = c.read(b.packed, c.vint())
		return b.packed
	}
	next() // The keys' lengths, and the keys.
	next()
	lengths := c.expand(&b.lengths, next(), maxBlock)
	values := c.expand(&b.values, next(), maxBlock)
	for ; count > 0 && c.err == nil; count-- {
		size, rest, ok := cutVint(lengths)
		if !ok || uint64(size) > uint64(len(values)) {
			break
		}
		value(values[:size])
		lengths, values = rest, values[size:]
	}
	if count != 0 || len(values) > 0 {
		c.fail(errDamaged)
	}
}

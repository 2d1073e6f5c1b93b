package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/compression"
)

const maxPageHeader = 16 << 20

// nextPage moves to a page that has levels. It is false at the end, and after an error.
func (c *chunk) nextPage() bool {
	for c.left == 0 && c.later > 0 && c.problem() == nil {
		if err := c.readPage(); err != nil {
			c.fail(err)
		}
	}
	return c.left > 0
}

func (c *chunk) readHeader() (header format.PageHeader, err error) {
	for size := 256; ; size *= 16 {
		data, err := c.section.Peek(size)
		if err != nil {
			return header, err
		}
		header = format.PageHeader{}
		used, err := unmarshal(data, &header)
		if err == nil {
			_, err = c.section.Take(used)
			return header, err
		}
		if size >= maxPageHeader || int64(len(data)) == c.section.Left() {
			return header, fmt.Errorf("a page's header does not parse: %w", errDamaged)
		}
	}
}

func (c *chunk) readPage() error {
	header, err := c.readHeader()
	if err != nil {
		return err
	}
	data, err := c.section.Take(int(header.CompressedPageSize))
	size := int(header.UncompressedPageSize)
	switch {
	case err != nil:
		return err
	case header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(data):
		return fmt.Errorf("a page fails its checksum: %w", errDamaged)
	case size < 0 || size > columnar.MaxBlock:
		return fmt.Errorf("a page has %d bytes, past the limit of %d", size, columnar.MaxBlock)
	case header.Type == format.DictionaryPage:
		return c.readDictionary(header.DictionaryPageHeader.V, data, size)
	case header.Type == format.DataPage:
		return c.startPage(header.DataPageHeader.V, data, size)
	case header.Type == format.DataPageV2:
		return c.startPageV2(header.DataPageHeaderV2.V, data, size)
	}
	return nil
}

func (c *chunk) expand(data []byte, size int) (plain []byte, err error) {
	if c.blocks.Codec == compression.None || size == 0 {
		return data[:min(size, len(data))], nil
	}
	c.page, err = c.blocks.Expand(c.page, data, size)
	if err != nil && c.blocks.Codec == compression.HadoopLZ4 {
		// Arrow once wrote bare blocks under this codec's number.
		c.page, err = (&compression.Blocks{Codec: compression.RawLZ4}).Expand(c.page, data, size)
	}
	if err == nil && len(c.page) != size {
		err = errDamaged
	}
	return c.page, err
}

func (c *chunk) readDictionary(header format.DictionaryPageHeader, data []byte, size int) (err error) {
	if data, err = c.expand(data, size); err != nil {
		return err
	}
	c.dictionary.Reset(c.kind)
	if err := c.startValues(format.Plain, data, int(header.NumValues)); err != nil {
		return err
	}
	for i := int32(0); i < header.NumValues && c.err == nil; i++ {
		if c.appendValue(&c.dictionary); len(c.dictionary.Data)+8*int(i) > columnar.MaxBlock {
			return fmt.Errorf("a dictionary has more than the limit of %d bytes", columnar.MaxBlock)
		}
		if len(c.dictionary.Ends) > 0 {
			c.longestEntry = max(c.longestEntry, len(c.dictionary.BytesAt(int(i))))
		}
	}
	return c.err
}

func (c *chunk) startPage(header format.DataPageHeader, data []byte, size int) (err error) {
	if data, err = c.expand(data, size); err != nil {
		return err
	}
	takeLevels := func(most uint32, encoding format.Encoding) (levels []byte) {
		switch {
		case most == 0:
		case encoding != format.RLE:
			err = errors.New("its levels are in an encoding that Parquet gave up in 2013: write the file again")
		case len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4):
			err = errDamaged
		default:
			end := 4 + binary.LittleEndian.Uint32(data)
			levels, data = data[4:end], data[end:]
		}
		return levels
	}
	repetitions := takeLevels(c.leaf.repeats, header.RepetitionLevelEncoding)
	definitions := takeLevels(c.leaf.defined, header.DefinitionLevelEncoding)
	return cmp.Or(err, c.startLevels(repetitions, definitions, header.NumValues), c.startValues(header.Encoding, data, int(header.NumValues)))
}

func (c *chunk) startPageV2(header format.DataPageHeaderV2, data []byte, size int) (err error) {
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(data), size) {
		return errDamaged
	}
	values := data[end:]
	if header.IsCompressed.V || !header.IsCompressed.Valid {
		if values, err = c.expand(values, size-end); err != nil {
			return err
		}
	}
	return cmp.Or(c.startLevels(data[:middle], data[middle:end], header.NumValues), c.startValues(header.Encoding, values, int(header.NumValues)))
}

func (c *chunk) startLevels(repetitions, definitions []byte, count int32) error {
	if count < 0 || int64(count) > c.later {
		return errDamaged
	}
	c.left, c.later = int64(count), c.later-int64(count)
	c.repetitions = hybrid{data: repetitions, width: bits.Len32(c.leaf.repeats)}
	c.definitions = hybrid{data: definitions, width: bits.Len32(c.leaf.defined)}
	return nil
}

// startValues turns the encodings other than a dictionary's into the plain one.
func (c *chunk) startValues(encoding format.Encoding, data []byte, most int) (err error) {
	c.plain, c.numbered = data, encoding == oldDictionary || encoding == format.RLEDictionary
	switch {
	case len(data) == 0:
		c.numbered = false
	case c.numbered && data[0] > 32:
		err = errDamaged
	case c.numbered:
		c.numbers = hybrid{data: data[1:], width: int(data[0])}
	case encoding != format.Plain || c.leaf.physical == format.Boolean:
		c.transcoded, err = transcode(c.transcoded[:0], data, encoding, c.leaf, most)
		c.plain = c.transcoded
	}
	return err
}

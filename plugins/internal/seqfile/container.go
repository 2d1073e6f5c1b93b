// Package seqfile reads Hadoop's SequenceFiles, and Hive's RCFiles, which grew out of them.
package seqfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
)

const (
	// maxBlock bounds a record, a block of records, or a row group.
	maxBlock = 256 << 20
	// syncEscape stands in place of a record's length, before the file's sync mark.
	syncEscape = "\xff\xff\xff\xff"
	syncSize   = 16
)

var errDamaged = errors.New("the file is damaged or cut short: copy it again")

// container reads the records of a file. After an error it gives zeros.
type container struct {
	in  *files.Input
	r   *bufio.Reader
	at  int64
	err error

	valueClass string
	blocks     compression.Blocks
	inBlocks   bool
	metadata   map[string]string
	// mark is the escape and the sync mark.
	mark []byte
}

func (c *container) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errDamaged
	}
	if c.err == nil {
		c.err = err
	}
}

// read replaces dst's content with the next n bytes.
func (c *container) read(dst []byte, n int64) []byte {
	if n > maxBlock && n <= c.in.Size-c.at {
		c.fail(fmt.Errorf("a record has %d bytes, past the limit of %d", n, maxBlock))
	} else if n < 0 || n > c.in.Size-c.at {
		c.fail(errDamaged)
	}
	if c.err != nil {
		return dst[:0]
	}
	dst = slices.Grow(dst[:0], int(n))[:n]
	_, err := io.ReadFull(c.r, dst)
	c.fail(err)
	c.at += n
	return dst
}

// take reads up to 16 bytes, which last until the next read.
func (c *container) take(n int) []byte {
	data, err := c.r.Peek(n)
	if c.fail(err); c.err != nil {
		return make([]byte, n)
	}
	_, _ = c.r.Discard(n) // They have been peeked at.
	c.at += int64(n)
	return data
}

func (c *container) int32() int64 { return int64(int32(binary.BigEndian.Uint32(c.take(4)))) }

func (c *container) vint() int64 {
	data, _ := c.r.Peek(9) // A short one fails below.
	v, rest, ok := cutVint(data)
	if !ok {
		c.fail(errDamaged)
	}
	c.take(len(data) - len(rest))
	return v
}

func (c *container) text() string { return string(c.read(nil, c.vint())) }

// cutVint reads an integer in Hadoop's variable-length form.
func cutVint(data []byte) (v int64, rest []byte, ok bool) {
	if len(data) == 0 {
		return 0, nil, false
	}
	first := int(int8(data[0]))
	if first >= -112 {
		return int64(first), data[1:], true
	}
	size := (-113-first)%8 + 1
	if len(data) <= size {
		return 0, nil, false
	}
	for _, b := range data[1 : 1+size] {
		v = v<<8 | int64(b)
	}
	if first < -120 {
		v = ^v
	}
	return v, data[1+size:], true
}

func open(in *files.Input, fileType string) (*container, error) {
	if err := in.Expect(fileType); err != nil {
		return nil, err
	}
	c := &container{in: in, r: bufio.NewReaderSize(in, int(min(in.Size+syncSize, 256<<10))), metadata: map[string]string{}}
	isRC := c.take(4)[0] == 'R'
	var compressed bool
	if isRC {
		compressed = c.take(1)[0] != 0
	} else {
		isRC, c.valueClass = strings.HasSuffix(c.text(), "RCFile$KeyBuffer"), c.text()
		compressed, c.inBlocks = c.take(1)[0] != 0, c.take(1)[0] != 0
	}
	actual := "seq"
	if isRC {
		actual = "rc"
	}
	if c.err == nil && actual != fileType {
		return nil, fmt.Errorf("it is not a file of type %s: set fileType to %q", fileType, actual)
	}
	if compressed {
		c.chooseCodec(c.text())
	}
	const mostEntries = 10_000
	entries := c.int32()
	for i := int64(0); i < entries && c.err == nil; i++ {
		key := c.text()
		if c.metadata[key] = c.text(); i > mostEntries {
			c.fail(errDamaged)
		}
	}
	c.mark = append([]byte(syncEscape), c.take(syncSize)...)
	return c, c.err
}

func (c *container) chooseCodec(class string) {
	c.blocks.Codec = map[string]compression.Codec{
		"DefaultCodec": compression.Deflate, "DeflateCodec": compression.Deflate, "GzipCodec": compression.Gzip, "BZip2Codec": compression.Bzip2,
		"SnappyCodec": compression.HadoopSnappy, "Lz4Codec": compression.HadoopLZ4, "ZStandardCodec": compression.Zstd,
	}[class[strings.LastIndexByte(class, '.')+1:]]
	if c.blocks.Codec == compression.None {
		c.fail(fmt.Errorf("it is compressed with %.80q, which Dray cannot read: write it with deflate, gzip, bzip2, snappy, lz4 or zstd", class))
	}
}

// expand returns packed itself if the file is not compressed.
func (c *container) expand(scratch *[]byte, packed []byte, limit int64) []byte {
	if c.blocks.Codec == compression.None || c.err != nil {
		return packed
	}
	var err error
	*scratch, err = c.blocks.Expand(*scratch, packed, int(limit))
	c.fail(err)
	return *scratch
}

// enter moves to a range's first sync mark. A range has the records that follow its marks.
func (c *container) enter(r files.Range) {
	if r.From == 0 {
		return
	}
	c.at = max(r.From, c.at)
	_, err := c.in.Seek(c.at, io.SeekStart)
	c.fail(err)
	for c.r.Reset(c.in); c.err == nil; {
		window, err := c.r.Peek(c.r.Size())
		skip := bytes.Index(window, c.mark)
		ended := skip >= 0 || errors.Is(err, io.EOF) || c.at >= r.To
		switch {
		case skip >= 0:
		case ended:
			c.at = c.in.Size
			return
		default:
			c.fail(err)
			skip = max(len(window)-len(c.mark), 0)
		}
		_, _ = c.r.Discard(skip) // They have been peeked at.
		if c.at += int64(skip); ended {
			return
		}
	}
}

// more passes sync marks, and reports whether the range has another record.
func (c *container) more(r files.Range) bool {
	for c.err == nil && c.at < c.in.Size {
		next, _ := c.r.Peek(len(c.mark)) // What is short fails when it is read.
		switch {
		case !bytes.HasPrefix(next, []byte(syncEscape)):
			return true
		case !bytes.Equal(next, c.mark):
			c.fail(errDamaged)
		case c.at >= r.To:
			return false
		}
		c.take(len(c.mark))
	}
	return false
}

// evenCuts is the Cut of both formats, which reads nothing.
type evenCuts struct{}

func (evenCuts) Cut(_ *engine.Env, in *files.Input, size int64) (ranges []files.Range, _ error) {
	for at := int64(0); at < in.Size; at += size {
		ranges = append(ranges, files.Range{From: at, To: min(at+size, in.Size)})
	}
	return ranges, nil
}

// placeOf names a record by its number in a range.
func placeOf(in *files.Input, r files.Range, number *int64) func() string {
	return func() string {
		if r.From > 0 {
			return fmt.Sprintf("%s, row %d after byte %d", in.Name, *number, r.From)
		}
		return fmt.Sprintf("%s, row %d", in.Name, *number)
	}
}

package seqfile

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

const maxColumns = 100_000

var errBinaryCells = errors.New("its values are binary, as Hive's LazyBinaryColumnarSerDe writes them: list the table's column types in rcTypes")

// RC is a [files.Decoder] of RCFiles.
type RC struct {
	evenCuts
	Text *textformat.Decoder
	// Types, if set, says that the values are in Hive's binary form, which the file does not tell.
	Types []hive.Type
}

// rcColumn is one column of a row group.
type rcColumn struct {
	packedSize, size int64
	// lengths has each cell's, and after it perhaps ^n for n more of the same.
	lengths, cells  []byte
	length, repeats int64
	packed, scratch []byte
}

func (c *rcColumn) next() (cell []byte, ok bool) {
	if c.repeats == 0 {
		var n int64
		if n, c.lengths, ok = cutVint(c.lengths); !ok || n == -1 {
			return nil, false
		}
		if c.repeats = ^n; n >= 0 {
			c.length, c.repeats = n, 1
		}
	}
	if c.repeats--; c.length > int64(len(c.cells)) {
		return nil, false
	}
	if c.length == 0 {
		return []byte{}, true
	}
	cell, c.cells = c.cells[:c.length], c.cells[c.length:]
	return cell, true
}

type rcReader struct {
	*container
	columns     []rcColumn
	packed, key []byte
}

func (d RC) open(in *files.Input) (*rcReader, error) {
	c, err := open(in, "rc")
	if err != nil {
		return nil, err
	}
	width, err := strconv.Atoi(c.metadata["hive.io.rcfile.column.number"])
	if err != nil || width < 1 || width > maxColumns {
		return nil, errDamaged
	}
	if d.Types != nil && len(d.Types) != width {
		return nil, fmt.Errorf("it has %d columns, but rcTypes lists %d", width, len(d.Types))
	}
	return &rcReader{container: c, columns: make([]rcColumn, width)}, nil
}

// readGroup returns the number of rows.
func (r *rcReader) readGroup() int64 {
	_, keySize, packedSize := r.int32(), r.int32(), r.int32()
	r.packed = r.read(r.packed, packedSize)
	key := r.expand(&r.key, r.packed, min(keySize, maxBlock))
	number := func() (v int64) {
		var ok bool
		if v, key, ok = cutVint(key); !ok || v < 0 || v > maxBlock {
			r.fail(errDamaged)
			return 0
		}
		return v
	}
	rows, total := number(), int64(0)
	for i := range r.columns {
		c := &r.columns[i]
		c.packedSize, c.size, c.length, c.repeats = number(), number(), 0, 0
		n := number()
		if total += c.size; n > int64(len(key)) || total > maxBlock {
			r.fail(errDamaged)
			return 0
		}
		c.lengths, key = key[:n], key[n:]
	}
	for i := range r.columns {
		c := &r.columns[i]
		c.packed = r.read(c.packed, c.packedSize)
		if c.cells = nil; c.size > 0 {
			c.cells = r.expand(&c.scratch, c.packed, c.size)
		}
	}
	return rows
}

// looksBinary reports whether most of some column's cells start as no text does.
func (r *rcReader) looksBinary(rows int64) bool {
	for _, c := range r.columns {
		odd, filled := 0, 0
		for range min(rows, 1000) {
			if cell, _ := c.next(); len(cell) > 0 {
				if filled++; cell[0] < '\t' || cell[0] >= 0x80 && cell[0] < 0x90 && len(cell) <= 9 {
					odd++
				}
			}
		}
		if 2*odd > filled {
			return true
		}
	}
	return false
}

func (d RC) Describe(env *engine.Env, in *files.Input, src *engine.Source) (bool, error) {
	r, err := d.open(in)
	if err != nil {
		return false, err
	}
	if d.Types == nil && r.more(files.Range{To: in.Size}) {
		if rows := r.readGroup(); r.err == nil && r.looksBinary(rows) {
			return false, errBinaryCells
		}
	}
	known, err := d.Text.DescribeRecords(env, len(r.columns), src)
	return known, errors.Join(r.err, err)
}

func (d RC) Decode(env *engine.Env, in *files.Input, _ *engine.Source, within files.Range, out *engine.Output) error {
	r, err := d.open(in)
	if err != nil {
		return err
	}
	var number int64
	records := d.Text.NewRecords(env, out, placeOf(in, within, &number))
	add := records.AddFields
	if d.Types != nil {
		printer := binaryPrinter{types: d.Types, formats: env.Formats}
		add = func(cells [][]byte) error {
			if err := printer.print(cells); err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
			return records.AddValues(cells)
		}
	}
	cells := make([][]byte, len(r.columns))
	for r.enter(within); r.more(within); {
		for rows := r.readGroup(); rows > 0 && r.err == nil; rows-- {
			for i := range cells {
				var ok bool
				if cells[i], ok = r.columns[i].next(); !ok {
					return errDamaged
				}
			}
			number++
			r.err = add(cells)
		}
	}
	return r.err
}

package textformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
)

// rowReader turns records into rows.
type rowReader struct {
	*Decoder
	env     *engine.Env
	out     *engine.Output
	columns []pickedColumn
	// width is the fewest fields that a record must have.
	width int
	text  engine.Parser
}

type pickedColumn struct {
	field    int
	constant []byte
	parse    engine.Parser
	warned   bool
}

func newRowReader(d *Decoder, env *engine.Env, out *engine.Output) *rowReader {
	r := &rowReader{Decoder: d, env: env, out: out, text: env.Formats.Parser(engine.Text)}
	for _, p := range d.picks {
		column := pickedColumn{field: p.Field, parse: p.Parser(env.Formats)}
		// As in DataX, a constant that equals nullFormat is NULL.
		if p.Value != nil && (d.syntax.null == nil || *p.Value != string(d.syntax.null)) {
			column.constant = append([]byte{}, *p.Value...)
		}
		r.columns, r.width = append(r.columns, column), max(r.width, p.Field+1)
	}
	return r
}

// readAll reads to the scanner's end; where names the place of its last record.
func (r *rowReader) readAll(s *scanner, where func() string) error {
	for {
		err := s.next()
		var dirty *engine.DirtyRow
		switch {
		case err == nil:
			dirty, err = r.appendRow(s.fields)
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLong):
			dirty, err = &engine.DirtyRow{Reason: r.out.TooLarge(s.limit), Values: shown([][]byte{s.raw})}, nil
		case errors.As(err, new(*flaw)):
			dirty, err = &engine.DirtyRow{Reason: err.Error(), Values: shown([][]byte{s.raw})}, nil
		}
		if dirty != nil {
			dirty.Where = where()
			err = r.out.Reject(*dirty)
		}
		if err != nil {
			return err
		}
	}
}

func (r *rowReader) appendRow(fields [][]byte) (*engine.DirtyRow, error) {
	if len(fields) < r.width {
		reason := fmt.Sprintf("the row has %d fields, but index %d is asked for: check fieldDelimiter", len(fields), r.width-1)
		return &engine.DirtyRow{Reason: reason, Values: shown(fields)}, nil
	}
	if r.picks == nil {
		if len(fields) != len(r.out.Columns) {
			r.env.Warn("the rows differ in their number of fields: check fieldDelimiter, and for titles or totals among the rows")
		}
		if err := r.takeAll(len(fields)); err != nil {
			return nil, err
		}
	}
	for i := range r.out.Columns {
		column, into := &r.columns[i], &r.out.Columns[i]
		text := column.constant
		if column.field >= 0 {
			text = fields[column.field]
		}
		if text == nil {
			into.AppendNull()
			continue
		}
		narrowed, err := column.parse(into, text)
		// Decoders report bad bytes only by putting U+FFFD in their place.
		if r.encoding != nil && bytes.Contains(text, []byte(string(utf8.RuneError))) {
			err = fmt.Errorf("the value is not valid %s: set the encoding that it is in", r.encodingName)
		}
		if err != nil {
			return &engine.DirtyRow{Column: "#" + strconv.Itoa(column.field), Reason: err.Error(), Values: shown(fields)}, nil
		}
		if narrowed && !column.warned {
			column.warned = true
			r.env.Narrowed("#"+strconv.Itoa(i), into.Kind)
		}
	}
	return nil, r.out.EndRow()
}

// takeAll makes each field a column of text.
func (r *rowReader) takeAll(width int) error {
	for len(r.columns) < width {
		r.columns = append(r.columns, pickedColumn{field: len(r.columns), parse: r.text})
	}
	return r.out.SetWidth(width)
}

func shown(fields [][]byte) []*string {
	const most = 2048
	values := make([]*string, min(len(fields), most))
	for i := range values {
		if field := fields[i]; field != nil {
			values[i] = new(string(field[:min(len(field), most)]))
		}
	}
	return values
}

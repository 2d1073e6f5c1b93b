package mysql

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

// decoder appends the next value of a row. Its error is the reason for a dirty row.
type decoder func(c *engine.Column, p *fields) error

// rowDecoder reads one result.
type rowDecoder struct {
	wire     *wire
	rows     *sqlread.Rows
	clock    *clock
	binary   bool
	decoders []decoder
	packet   fields
}

func (d *rowDecoder) begin(columns []column) (rowFunc, error) {
	if d.decoders != nil {
		return nil, engine.Permanent(errors.New("the query gives several results: give each SELECT its own querySql entry"))
	}
	for _, c := range columns {
		if c.code == typeTimestamp && d.clock == nil {
			return nil, fmt.Errorf("column %s became a TIMESTAMP as the query started", c.name)
		}
		if d.binary {
			d.decoders = append(d.decoders, d.binaryDecoder(c))
		} else {
			d.decoders = append(d.decoders, d.textDecoder(c))
		}
	}
	return d.row, d.rows.Begin(schemaOf(columns))
}

func (d *rowDecoder) row(packet []byte) error {
	if d.wire.dropped > 0 {
		return d.rows.Skip(d.wire.dropped)
	}
	// A binary row starts with a zero byte, and its bitmap of NULLs with two spare bits.
	const spare = 8 + 2
	p := &d.packet
	p.rest = packet
	var nulls []byte
	if d.binary {
		if nulls = p.take((len(d.decoders) + spare + 7) / 8); nulls == nil {
			return p.err()
		}
	}
	for i, decode := range d.decoders {
		c := d.rows.Columns[i]
		if d.binary && nulls[(i+spare)>>3]&(1<<((i+spare)&7)) != 0 || !d.binary && p.null() {
			c.AppendNull()
		} else if err := decode(c, p); err != nil {
			d.rows.Spoil(i, err)
		}
	}
	if p.short {
		return p.err()
	}
	return d.rows.End()
}

func (d *rowDecoder) binaryDecoder(of column) decoder {
	if width := of.width(); width > 0 {
		shift := 64 - 8*width
		if of.unsigned() {
			shift = 0
		}
		return func(c *engine.Column, p *fields) error {
			c.AppendInt(int64(p.fixed(width)<<shift) >> shift)
			return nil
		}
	}
	switch of.code {
	case typeFloat:
		return func(c *engine.Column, p *fields) error {
			c.AppendFloat(float64(math.Float32frombits(uint32(p.fixed(4)))))
			return nil
		}
	case typeDouble:
		return func(c *engine.Column, p *fields) error {
			c.AppendFloat(math.Float64frombits(p.fixed(8)))
			return nil
		}
	case typeDate, typeNewDate, typeDateTime, typeTimestamp:
		return d.decodeDate
	case typeTime:
		return decodeTime
	}
	return d.textDecoder(of)
}

// decodeDate reads a value whose trailing zero fields are left out.
func (d *rowDecoder) decodeDate(c *engine.Column, p *fields) error {
	var v [11]byte
	copy(v[:], p.bytes())
	year, month, day := int(v[0])|int(v[1])<<8, int(v[2]), int(v[3])
	days, ok := engine.EpochDay(year, month, day)
	switch {
	case year+month+day == 0:
		c.AppendNull()
	case !ok:
		return fmt.Errorf("%04d-%02d-%02d is not a real date: mend it, or read it as text with CAST(... AS CHAR)", year, month, day)
	case c.Kind == engine.Date:
		c.AppendInt(days)
	default:
		seconds := days*86400 + int64(v[4])*3600 + int64(v[5])*60 + int64(v[6])
		if c.Kind == engine.Instant {
			seconds = d.clock.unix(seconds)
		}
		c.AppendTimestamp(seconds, (int32(v[7])|int32(v[8])<<8|int32(v[9])<<16)*1000)
	}
	return nil
}

func decodeTime(c *engine.Column, p *fields) error {
	var whole [12]byte
	copy(whole[:], p.bytes())
	v := fields{rest: whole[:]}
	sign := 1 - 2*int64(v.fixed(1))
	seconds := v.fixed(4)*86400 + v.fixed(1)*3600 + v.fixed(1)*60 + v.fixed(1)
	c.AppendInt(sign * int64(seconds*1e9+v.fixed(4)*1000))
	return nil
}

func (d *rowDecoder) textDecoder(of column) decoder {
	kind := of.field().Kind
	parse := engine.Formats{}.Parser(kind)
	switch {
	case of.code == typeBit:
		return bitDecoder(of)
	case of.code == typeGeometry:
		return func(c *engine.Column, p *fields) error { return appendGeometry(c, p.bytes()) }
	case kind == engine.Text && of.code != typeJSON:
		return func(c *engine.Column, p *fields) error { return d.rows.AppendText(c, p.bytes()) }
	case kind == engine.Date || kind == engine.Timestamp || kind == engine.Instant:
		return func(c *engine.Column, p *fields) error {
			text := p.bytes()
			if bytes.HasPrefix(text, []byte("0000-00-00")) {
				c.AppendNull()
				return nil
			}
			_, err := parse(c, text)
			if last := len(c.Ints) - 1; err == nil && kind == engine.Instant {
				c.Ints[last] = d.clock.unix(c.Ints[last])
			}
			return err
		}
	}
	return func(c *engine.Column, p *fields) error {
		_, err := parse(c, p.bytes())
		return err
	}
}

// bitDecoder knows that a computed BIT may come in digits. Older servers flag
// that; MySQL 9 sends IFNULL(b, b) in digits and MAX(b) in bytes, and flags neither.
func bitDecoder(of column) decoder {
	return func(c *engine.Column, p *fields) error {
		raw := p.bytes()
		var v uint64
		for _, b := range raw {
			v = v<<8 | uint64(b)
		}
		if of.computed || of.flags&flagBinary != 0 {
			digits, err := strconv.ParseUint(string(raw), 10, 64)
			switch {
			case err != nil:
			case of.flags&flagBinary != 0 || len(raw) != (of.length+7)/8 || v>>of.length != 0:
				v = digits
			default:
				return errors.New("the server's form of this computed BIT has two readings: make it a number, by adding 0 to it")
			}
		}
		c.AppendInt(int64(v))
		return nil
	}
}

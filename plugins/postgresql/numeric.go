package postgresql

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/dray-sync/dray/engine"
)

// A binary numeric is four 16-bit words and then groups of four digits. The
// words count the groups, give the first group's power of 10,000, the sign, and
// the number of digits to show after the point.
const (
	signNegative      = 0x4000
	signNaN           = 0xc000
	signInfinity      = 0xd000
	signMinusInfinity = 0xf000

	maxWholeDigits    = 131_072
	maxFractionDigits = 16_383
)

func decodeNumeric(c *engine.Column, v []byte) error {
	weight, scale := int(int16(binary.BigEndian.Uint16(v[2:]))), int(binary.BigEndian.Uint16(v[6:]))
	text := c.Data
	switch binary.BigEndian.Uint16(v[4:]) {
	case signNaN:
		c.AppendBytes([]byte("NaN"))
		return nil
	case signInfinity:
		c.AppendBytes([]byte("Infinity"))
		return nil
	case signMinusInfinity:
		c.AppendBytes([]byte("-Infinity"))
		return nil
	case signNegative:
		text = append(text, '-')
	}
	groups := v[8:]
	group := func(i int) uint16 {
		if i < 0 || 2*i+2 > len(groups) {
			return 0
		}
		return binary.BigEndian.Uint16(groups[2*i:])
	}
	if weight < 0 {
		text = append(text, '0')
	} else {
		text = strconv.AppendUint(text, uint64(group(0)), 10)
	}
	for i := 1; i <= weight; i++ {
		text = appendGroup(text, group(i))
	}
	if scale > 0 {
		text = append(text, '.')
		end := len(text) + scale
		for i := weight + 1; len(text) < end; i++ {
			text = appendGroup(text, group(i))
		}
		text = text[:end]
	}
	c.Data = text
	c.EndValue()
	return nil
}

func appendGroup(text []byte, g uint16) []byte {
	return append(text, '0'+byte(g/1000%10), '0'+byte(g/100%10), '0'+byte(g/10%10), '0'+byte(g%10))
}

// checkNumeric refuses what the binary form has no room for.
func checkNumeric(c *engine.Column, row int) string {
	// An exponent of four digits or more leaves no point among the last five bytes.
	text := c.BytesAt(row)
	if len(text) < 1000 && bytes.IndexByte(text[max(len(text)-5, 0):], '.') >= 0 {
		return ""
	}
	d, _ := engine.SplitDecimal(text)
	if len(d.Whole)+d.Exponent > maxWholeDigits || len(d.Fraction)-d.Exponent > maxFractionDigits {
		return "the number has more digits than numeric holds"
	}
	return ""
}

func encodeNumeric(dst []byte, c *engine.Column, row int) []byte {
	d, _ := engine.SplitDecimal(c.BytesAt(row))
	sign := 0
	switch {
	case d.NaN:
		sign = signNaN
	case d.Infinite && d.Negative:
		sign = signMinusInfinity
	case d.Infinite:
		sign = signInfinity
	case d.Negative:
		sign = signNegative
	}
	first, last := -1, 0
	if highest, lowest := d.Span(); highest >= lowest {
		first, last = highest>>2, lowest>>2
	}
	for _, word := range [...]int{first - last + 1, first, sign, max(len(d.Fraction)-d.Exponent, 0)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for power := 4 * first; power >= 4*last; power -= 4 {
		dst = binary.BigEndian.AppendUint16(dst, uint16(d.Digit(power+3)*1000+d.Digit(power+2)*100+d.Digit(power+1)*10+d.Digit(power)))
	}
	return dst
}

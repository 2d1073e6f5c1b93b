package engine

import (
	"bytes"
	"math"
)

func (k Kind) isNumberOrText() bool { return k == Text || k == Integer || k.isNumber() }

// sqlCast amends a cast as Field.SQLCasts asks.
func sqlCast(from, to Kind, plain cast) cast {
	var parse Parser
	switch {
	case from.inFloats() && to.isInteger():
		return roundFloat(plain)
	case from != Text && from != Decimal:
		return plain
	case to == Bool:
		parse = parseSQLBool
	case to.isInteger():
		parse = parseRounded
	case to.isNumber():
		parse = Formats{}.Parser(to)
	default:
		return plain
	}
	return func(dst, src *Column, row int) (bool, error) {
		text := src.BytesAt(row)
		if n := len(text); n > 0 && (text[0] == ' ' || text[n-1] == ' ') {
			text = bytes.Trim(text, " ")
		}
		return parse(dst, text)
	}
}

// roundFloat rounds halves to even, as databases do with floats.
func roundFloat(plain cast) cast {
	rounded := Column{Kind: Float64, Floats: make([]float64, 1)}
	return func(dst, src *Column, row int) (bool, error) {
		rounded.Floats[0] = math.RoundToEven(src.Floats[row])
		_, err := plain(dst, &rounded, 0)
		return err == nil && rounded.Floats[0] != src.Floats[row], err
	}
}

// parseRounded rounds halves away from zero, as databases do with decimals.
func parseRounded(c *Column, text []byte) (bool, error) {
	cut, err := parseInteger(c, text)
	if !cut {
		return false, err
	}
	d, _ := SplitDecimal(text)
	if d.Digit(-1) < 5 {
		return true, nil
	}
	c.Ints = c.Ints[:len(c.Ints)-1]
	size, _, _ := d.magnitude()
	v, err := signed(c.Kind, d.Negative, size+1)
	if err != nil || size == math.MaxUint64 {
		return false, outOfRange(text, c.Kind)
	}
	c.AppendInt(v)
	return true, nil
}

func parseSQLBool(c *Column, text []byte) (bool, error) {
	var lower [len("false")]byte
	for i := range min(len(text), len(lower)) {
		if lower[i] = text[i]; text[i] >= 'A' {
			lower[i] |= 0x20
		}
	}
	if len(text) <= len(lower) {
		switch string(lower[:len(text)]) {
		case "true", "t", "yes", "y", "on", "1":
			c.AppendInt(1)
			return false, nil
		case "false", "f", "no", "n", "off", "0":
			c.AppendInt(0)
			return false, nil
		}
	}
	return false, badValue(text, "is not true or false")
}

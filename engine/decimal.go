package engine

import (
	"bytes"
	"errors"
	"math"

	"github.com/dray-sync/dray/internal/swar"
)

// DecimalParts is a decimal taken apart. Its value is
// Whole.Fraction × 10^Exponent, unless it is not finite.
type DecimalParts struct {
	Negative bool
	// Whole and Fraction are ASCII digits, and point into the text. Whole has no
	// leading zeros; either may be empty.
	Whole, Fraction []byte
	Exponent        int
	NaN, Infinite   bool
}

// SplitDecimal reads the text of a Decimal: digits with an optional sign, point
// and exponent (of at most six digits), or NaN, Infinity or -Infinity.
func SplitDecimal(text []byte) (d DecimalParts, ok bool) {
	rest := text
	if len(rest) > 0 && (rest[0] == '-' || rest[0] == '+') {
		d.Negative, rest = rest[0] == '-', rest[1:]
	}
	d.Whole, rest = cutDigits(rest)
	if len(rest) > 0 && rest[0] == '.' {
		d.Fraction, rest = cutDigits(rest[1:])
	}
	if len(d.Whole)+len(d.Fraction) == 0 {
		d.NaN = string(text) == "NaN"
		d.Infinite = string(text) == "Infinity" || string(text) == "-Infinity"
		return d, d.NaN || d.Infinite
	}
	for len(d.Whole) > 0 && d.Whole[0] == '0' {
		d.Whole = d.Whole[1:]
	}
	if len(rest) == 0 {
		return d, true
	}
	if rest[0]|0x20 != 'e' {
		return d, false
	}
	d.Exponent, ok = parseExponent(rest[1:])
	return d, ok
}

func parseExponent(text []byte) (int, bool) {
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	digits, rest := cutDigits(text)
	if len(digits) == 0 || len(digits) > 6 || len(rest) > 0 {
		return 0, false
	}
	return sign * digitsValue(digits), true
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := swar.CountDigits(text)
	return text[:i], text[i:]
}

func digitsValue(digits []byte) int {
	v := 0
	for _, d := range digits {
		v = v*10 + int(d-'0')
	}
	return v
}

// Digit is the digit that stands for 10^power, from 0 to 9.
func (d *DecimalParts) Digit(power int) int {
	i := len(d.Whole) - 1 - power + d.Exponent
	switch {
	case i < 0 || i >= len(d.Whole)+len(d.Fraction):
		return 0
	case i < len(d.Whole):
		return int(d.Whole[i] - '0')
	default:
		return int(d.Fraction[i-len(d.Whole)] - '0')
	}
}

// Span gives the powers of ten of the first and last digits that are not zero.
// For zero, highest is less than lowest.
func (d *DecimalParts) Span() (highest, lowest int) {
	highest = len(d.Whole) - 1
	if len(d.Whole) == 0 {
		highest -= len(d.Fraction) - len(bytes.TrimLeft(d.Fraction, "0"))
	}
	lowest = -len(bytes.TrimRight(d.Fraction, "0"))
	if lowest == 0 {
		if len(d.Whole) == 0 {
			return -1, 0
		}
		lowest = len(d.Whole) - len(bytes.TrimRight(d.Whole, "0"))
	}
	return highest + d.Exponent, lowest + d.Exponent
}

// AppendPlain appends a finite decimal with no exponent, and no zero that it can do without.
func (d *DecimalParts) AppendPlain(dst []byte) []byte {
	highest, lowest := d.Span()
	if d.Negative && highest >= lowest {
		dst = append(dst, '-')
	}
	for power := max(highest, 0); power >= min(lowest, 0); power-- {
		if power == -1 {
			dst = append(dst, '.')
		}
		dst = append(dst, byte('0'+d.Digit(power)))
	}
	return dst
}

var errOutOfRange = errors.New("is out of range")

// magnitude is the whole part without its sign; cut tells of a fraction.
func (d *DecimalParts) magnitude() (v uint64, cut bool, err error) {
	highest, lowest := d.Span()
	if d.NaN || d.Infinite || highest >= 20 {
		return 0, false, errOutOfRange
	}
	for power := highest; power >= 0; power-- {
		digit := uint64(d.Digit(power))
		if v > (math.MaxUint64-digit)/10 {
			return 0, false, errOutOfRange
		}
		v = v*10 + digit
	}
	return v, lowest < 0, nil
}

// signed applies a sign to a magnitude, within the range of an integer kind.
func signed(kind Kind, negative bool, v uint64) (int64, error) {
	switch {
	case negative && v != 0 && (kind == Uint64 || v > 1<<63):
		return 0, errOutOfRange
	case negative:
		return -int64(v), nil
	case kind == Int64 && v > math.MaxInt64:
		return 0, errOutOfRange
	}
	return int64(v), nil
}

package hive

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/swar"
)

// UnscaledSize is the bytes of a fitted decimal: its digits as one integer, in
// big-endian two's complement.
const UnscaledSize = 16

type uint128 struct{ high, low uint64 }

func (u uint128) timesTenPlus(digit int) uint128 {
	high, low := bits.Mul64(u.low, 10)
	low, carry := bits.Add64(low, uint64(digit), 0)
	return uint128{u.high*10 + high + carry, low}
}

func (u uint128) plusOne() uint128 {
	low, carry := bits.Add64(u.low, 1, 0)
	return uint128{u.high + carry, low}
}

func (u uint128) appendSigned(dst []byte, negative bool) []byte {
	if negative {
		u = uint128{^u.high, ^u.low}.plusOne()
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, u.high), u.low)
}

// appendUnscaled rounds half up. It is not ok if the number does not fit the type.
func appendUnscaled(dst, text []byte, t *Type) (_ []byte, rounded, ok bool) {
	const mostDigits = 19
	n, short := swar.Decimal(text)
	if zeros := t.Scale - n.Scale; short && zeros >= 0 && zeros <= mostDigits && n.Digits < swar.Power(min(t.Size-zeros, mostDigits)) {
		high, low := bits.Mul64(n.Digits, swar.Power(zeros))
		return uint128{high, low}.appendSigned(dst, n.Negative), false, true
	}
	return appendRounded(dst, text, t)
}

// appendRounded is appendUnscaled for any decimal.
func appendRounded(dst, text []byte, t *Type) (_ []byte, rounded, ok bool) {
	d, _ := engine.SplitDecimal(text)
	highest, lowest := len(d.Whole)-1, -len(d.Fraction)
	if d.Exponent != 0 || lowest < -t.Scale {
		if highest, lowest = d.Span(); highest < lowest {
			highest, lowest = -1, 0
		}
	}
	wholeDigits := t.Size - t.Scale
	if d.NaN || d.Infinite || highest >= wholeDigits {
		return dst, false, false
	}
	var v uint128
	nines := 0
	for power := highest; power >= -t.Scale; power-- {
		digit := d.Digit(power)
		v, nines = v.timesTenPlus(digit), nines+digit/9
	}
	if d.Digit(-t.Scale-1) >= 5 {
		if v = v.plusOne(); nines == t.Size {
			return dst, false, false
		}
	}
	return v.appendSigned(dst, d.Negative), lowest < -t.Scale, true
}

// ExactUnscaled gives a decimal's digits as one integer, in the fewest bytes of big-endian two's complement.
// It is not ok unless the type holds the number without rounding.
func ExactUnscaled(text []byte, precision, scale int) (_ []byte, ok bool) {
	if _, isNumber := engine.SplitDecimal(text); !isNumber || precision > MaxPrecision {
		return nil, false
	}
	unscaled, rounded, ok := appendUnscaled(nil, text, &Type{Size: precision, Scale: scale})
	if !ok || rounded {
		return nil, false
	}
	return Shortest(unscaled), true
}

// Shortest drops the leading bytes that a big-endian two's complement integer does not need.
func Shortest(number []byte) []byte {
	for len(number) > 1 && number[0] == byte(int8(number[1])>>7) {
		number = number[1:]
	}
	return number
}

// AppendDecimal appends the text of a big-endian two's complement integer, divided by 10^scale.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	for len(unscaled) > 8 && unscaled[0] == byte(int8(unscaled[1])>>7) {
		unscaled = unscaled[1:]
	}
	if len(unscaled) <= 8 {
		var v int64
		for i, b := range unscaled {
			if v = v<<8 | int64(b); i == 0 {
				v = int64(int8(b))
			}
		}
		return AppendShortDecimal(dst, v, scale)
	}
	v := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	return PlacePoint(v.Append(dst, 10), len(dst), scale)
}

// AppendShortDecimal appends the text of unscaled / 10^scale.
func AppendShortDecimal(dst []byte, unscaled int64, scale int) []byte {
	return PlacePoint(swar.AppendInt(dst, unscaled), len(dst), scale)
}

// PlacePoint divides by 10^scale the integer that text holds from start on.
func PlacePoint(text []byte, start, scale int) []byte {
	if text[start] == '-' {
		start++
	}
	for ; scale < 0 && text[start] != '0'; scale++ {
		text = append(text, '0')
	}
	if scale <= 0 {
		return text
	}
	if digits := len(text) - start; digits <= scale {
		zeros := scale + 1 - digits
		text = append(text, make([]byte, zeros)...)
		copy(text[start+zeros:], text[start:])
		for i := range zeros {
			text[start+i] = '0'
		}
	}
	point := len(text) - scale
	text = append(text, 0)
	copy(text[point+1:], text[point:])
	text[point] = '.'
	return text
}

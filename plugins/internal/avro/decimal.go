package avro

import (
	"encoding/binary"
	"math/big"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

// longDigits is how many digits a long always has room for.
const longDigits = 18

// unscaler turns decimals into Avro's bytes, and keeps its memory between them.
type unscaler struct {
	digits, bytes []byte
	wide          big.Int
}

// unscale rounds half up. It is not ok if the number does not fit. The result lasts until the next call.
func (u *unscaler) unscale(text []byte, precision, scale int) (unscaled []byte, rounded, ok bool) {
	d, _ := engine.SplitDecimal(text) // A column has only what it accepts.
	highest, lowest := d.Span()
	if highest < lowest {
		highest, lowest = -scale-1, 0
	}
	if d.NaN || d.Infinite || highest >= precision-scale {
		return nil, false, false
	}
	// The first digit leaves room for a carry.
	u.digits = append(u.digits[:0], '0')
	for power := highest; power >= -scale; power-- {
		u.digits = append(u.digits, '0'+byte(d.Digit(power)))
	}
	if d.Digit(-scale-1) >= 5 {
		last := len(u.digits) - 1
		for ; u.digits[last] == '9'; last-- {
			u.digits[last] = '0'
		}
		u.digits[last]++
	}
	if len(u.digits) > precision && u.digits[0] != '0' {
		return nil, false, false
	}
	return hive.Shortest(u.twosComplement(d.Negative)), lowest < -scale, true
}

func (u *unscaler) twosComplement(negative bool) []byte {
	if len(u.digits) <= longDigits {
		var v int64
		for _, digit := range u.digits {
			v = 10*v + int64(digit-'0')
		}
		if negative {
			v = -v
		}
		u.bytes = binary.BigEndian.AppendUint64(u.bytes[:0], uint64(v))
		return u.bytes
	}
	u.wide.SetString(string(u.digits), 10)
	size := u.wide.BitLen()/8 + 1
	if negative {
		u.wide.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*size)), &u.wide)
	}
	u.bytes = append(u.bytes[:0], make([]byte, size)...)
	return u.wide.FillBytes(u.bytes)
}

package swar

import (
	"encoding/binary"
	"math/bits"
)

// Eight gives the eight digits of a number below 10^8, with the first in the lowest byte.
func Eight(v uint64) uint64 {
	upper := v / 10000
	fours := upper | (v-upper*10000)<<32
	upper = fours * 10486 >> 20 & 0x0000007f0000007f
	twos := upper | (fours-upper*100)<<16
	upper = twos * 103 >> 10 & 0x000f000f000f000f
	return upper | (twos-upper*10)<<8 | zeros
}

// AppendUint appends a number in decimal.
func AppendUint(dst []byte, v uint64) []byte {
	if v >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, v/1e8), Eight(v%1e8))
	}
	word := Eight(v)
	leading := bits.TrailingZeros64(word^zeros|1<<56) >> 3
	return binary.LittleEndian.AppendUint64(dst, word>>(8*leading&63))[:len(dst)+8-leading]
}

// AppendInt appends a number in decimal.
func AppendInt(dst []byte, v int64) []byte {
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	return AppendUint(dst, uint64(v))
}

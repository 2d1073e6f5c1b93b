// Package swar works on short text a machine word at a time, where a loop over
// its bytes or a call to a vector routine would cost more than the work.
//
// Its functions may read the spare capacity of their input, and overwrite that
// of the slice that they append to.
package swar

import (
	"encoding/binary"
	"math/bits"
)

const (
	ones = 0x0101010101010101
	high = 0x80 * ones
	low  = 0x7f * ones
)

// load reads the first eight bytes. Those past the end of text are unspecified.
func load(text []byte) uint64 {
	if cap(text) >= 8 {
		return binary.LittleEndian.Uint64(text[:8])
	}
	var word uint64
	for i, b := range text {
		word |= uint64(b) << (8 * i & 63)
	}
	return word
}

// Append is the built-in append, for text that does not lie in dst's spare capacity.
func Append(dst, text []byte) []byte {
	n := len(dst)
	if len(text) > 32 || cap(text) < 32 || cap(dst)-n < 32 {
		return append(dst, text...)
	}
	// The compiler inlines moves of up to 16 bytes.
	to, from := (*[32]byte)(dst[n:n+32]), (*[32]byte)(text[:32])
	*(*[16]byte)(to[:]) = *(*[16]byte)(from[:])
	*(*[16]byte)(to[16:]) = *(*[16]byte)(from[16:])
	return dst[:n+len(text)]
}

// Matches sets bit i if text[i] is wanted, for the first 64 bytes.
func Matches(text []byte, wanted byte) uint64 {
	if cap(text) < 64 {
		var padded [64]byte
		copy(padded[:], text)
		return matches(&padded, wanted) & (1<<len(text) - 1)
	}
	return matches((*[64]byte)(text[:64]), wanted) & (1<<min(len(text), 64) - 1)
}

func matches(text *[64]byte, wanted byte) uint64 {
	each, le := ones*uint64(wanted), binary.LittleEndian
	return zeroBits(le.Uint64(text[0:])^each) | zeroBits(le.Uint64(text[8:])^each)<<8 |
		zeroBits(le.Uint64(text[16:])^each)<<16 | zeroBits(le.Uint64(text[24:])^each)<<24 |
		zeroBits(le.Uint64(text[32:])^each)<<32 | zeroBits(le.Uint64(text[40:])^each)<<40 |
		zeroBits(le.Uint64(text[48:])^each)<<48 | zeroBits(le.Uint64(text[56:])^each)<<56
}

// zeroBits has a bit for each byte that is zero. The product gathers the bytes' top bits.
func zeroBits(word uint64) uint64 { return (^nonZeros(word) & high) * 0x0002040810204081 >> 56 }

// nonZeros sets the top bit of each byte that is not zero. The other bits mean nothing.
func nonZeros(word uint64) uint64 { return (word&low + low) | word }

// IndexAny is the place of the first a, b or c, or else len(text).
func IndexAny(text []byte, a, b, c byte) int {
	as, bs, cs := ones*uint64(a), ones*uint64(b), ones*uint64(c)
	for at := 0; at < len(text); at += 8 {
		word := load(text[at:])
		if found := ^(nonZeros(word^as) & nonZeros(word^bs) & nonZeros(word^cs)) & high; found != 0 {
			return min(at+bits.TrailingZeros64(found)>>3, len(text))
		}
	}
	return len(text)
}

// HasAny reports whether text has a or b, or a byte up to limit. All three are ASCII.
func HasAny(text []byte, limit, a, b byte) bool {
	bias, as, bs := ones*uint64(0x7f-limit), ones*uint64(a), ones*uint64(b)
	for ; len(text) > 8; text = text[8:] {
		if anyOf(binary.LittleEndian.Uint64(text), bias, as, bs) != 0 {
			return true
		}
	}
	return anyOf(load(text), bias, as, bs)&(1<<(8*len(text))-1) != 0
}

func anyOf(word, bias, as, bs uint64) uint64 {
	ascii := word & low
	return ^((ascii+bias)&(ascii^as+low)&(ascii^bs+low) | word) & high
}

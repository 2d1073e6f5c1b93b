package swar

import (
	"encoding/binary"
	"math/bits"
)

const zeros = '0' * ones

// nonDigits sets the top bit of each byte that is not a digit.
func nonDigits(word uint64) uint64 {
	word ^= zeros
	return ((word&low + (0x7f-9)*ones) | word) & high
}

// CountDigits is the number of digits that text starts with.
func CountDigits(text []byte) int {
	at := 0
	for ; at+8 < len(text); at += 8 {
		if others := nonDigits(binary.LittleEndian.Uint64(text[at:])); others != 0 {
			return at + bits.TrailingZeros64(others)>>3
		}
	}
	return min(at+bits.TrailingZeros64(nonDigits(load(text[at:])))>>3, len(text))
}

// valueOf reads the first n bytes of a word, from 1 to 8, as digits.
func valueOf(word uint64, n int) uint64 {
	word = word << ((64 - 8*n) & 63) & (0x0f * ones)
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// Digits reads the digits that text starts with. The value is right only for up to 19.
func Digits(text []byte) (value uint64, count int) {
	for count < len(text) {
		word := load(text[count:])
		n := min(bits.TrailingZeros64(nonDigits(word))>>3, len(text)-count)
		if n == 0 {
			break
		}
		if value, count = value*Power(n)+valueOf(word, n), count+n; n < 8 {
			break
		}
	}
	return value, count
}

// Int reads up to 18 digits, perhaps after a minus, and declines all else.
func Int(text []byte) (v int64, ok bool) {
	if n := len(text); n > 0 && n <= 8 {
		if word := load(text); nonDigits(word)<<((64-8*n)&63) == 0 {
			return int64(valueOf(word, n)), true
		}
	}
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	size, count := Digits(text)
	return sign * int64(size), count == len(text) && count > 0 && count <= 18
}

// Number is a short decimal: Digits / 10^Scale.
type Number struct {
	Digits   uint64
	Scale    int
	Negative bool
}

// Decimal reads from 1 to 19 digits, perhaps with a minus and a point, and declines all else.
func Decimal(text []byte) (n Number, ok bool) {
	if n.Negative = len(text) > 0 && text[0] == '-'; n.Negative {
		text = text[1:]
	}
	whole, count := Digits(text)
	if count == len(text) {
		return Number{whole, 0, n.Negative}, count > 0 && count <= 19
	}
	fraction, scale := Digits(text[count+1:])
	if count+scale == 0 || count+scale > 19 || text[count] != '.' || count+1+scale < len(text) {
		return n, false
	}
	return Number{whole*Power(scale) + fraction, scale, n.Negative}, true
}

// IsDecimal reports whether text is any number of digits, at least one, perhaps with a minus and a point.
func IsDecimal(text []byte) bool {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	whole := CountDigits(text)
	if whole == len(text) {
		return whole > 0
	}
	return text[whole] == '.' && len(text) > 1 && whole+1+CountDigits(text[whole+1:]) == len(text)
}

// Power is 10^n, for n up to 19.
func Power(n int) uint64 { return powers[n] }

var powers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

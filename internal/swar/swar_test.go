package swar

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	leadingDigits = regexp.MustCompile(`^[0-9]*`)
	shortInt      = regexp.MustCompile(`^-?[0-9]{1,18}$`)
	plainDecimal  = regexp.MustCompile(`^-?([0-9]+\.?[0-9]*|\.[0-9]+)$`)
)

// check holds each function against the plain way. What follows text in its array must not matter.
func check(t *testing.T, text []byte, wanted byte) {
	for _, spare := range []int{0, 31, 40} {
		if got := Append(append(make([]byte, 0, 2+spare), "ab"...), text); string(got) != "ab"+string(text) {
			t.Fatalf("Append(%q) gives %q", text, got)
		}
	}
	var marks uint64
	for i, b := range text[:min(len(text), 64)] {
		if b == wanted {
			marks |= 1 << i
		}
	}
	if got := Matches(text, wanted); got != marks {
		t.Fatalf("Matches(%q, %q) is %b, want %b", text, wanted, got, marks)
	}
	if a := wanted & 0x7f; HasAny(text, ' ', a, 'e') != slices.ContainsFunc(text, func(b byte) bool { return b <= ' ' || b == a || b == 'e' }) {
		t.Fatalf("HasAny(%q, %q) is wrong", text, a)
	}
	first := slices.IndexFunc(append(slices.Clone(text), wanted), func(b byte) bool { return b == wanted || b == ',' || b == 0x80 })
	if got := IndexAny(text, wanted, ',', 0x80); got != first {
		t.Fatalf("IndexAny(%q, %q) is %d, want %d", text, wanted, got, first)
	}
	if got, want := CountDigits(text), len(leadingDigits.Find(text)); got != want {
		t.Fatalf("CountDigits(%q) is %d, want %d", text, got, want)
	}
	want, _ := strconv.ParseInt(string(text), 10, 64)
	if got, ok := Int(text); ok != shortInt.Match(text) || ok && got != want {
		t.Fatalf("Int(%q) is %d, %t", text, got, ok)
	}
	if IsDecimal(text) != plainDecimal.Match(text) {
		t.Fatalf("IsDecimal(%q) is wrong", text)
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(string(text), "-"), ".")
	n, ok := Decimal(text)
	if ok != (plainDecimal.Match(text) && len(whole+fraction) <= 19) {
		t.Fatalf("Decimal(%q) is %v, %t", text, n, ok)
	}
	if digits, _ := new(big.Int).SetString(whole+fraction, 10); ok && n != (Number{digits.Uint64(), len(fraction), text[0] == '-'}) {
		t.Fatalf("Decimal(%q) is %v", text, n)
	}
}

func TestReadingAgreesWithThePlainWay(t *testing.T) {
	random, others := rand.New(rand.NewPCG(1, 2)), []byte("....--+e/: ,\x00\x7f\x80\xb0\xb9\xff")
	for range 50_000 {
		array := make([]byte, 1+random.IntN(100))
		for i := range array {
			if array[i] = byte('0' + random.IntN(10)); random.IntN(12) == 0 {
				array[i] = others[random.IntN(len(others))]
			}
		}
		length := random.IntN(1 + min(len(array), []int{9, 22, 100}[random.IntN(3)]))
		check(t, array[:length], array[random.IntN(len(array))])
	}
}

func FuzzReading(f *testing.F) {
	f.Add([]byte("-1234567890.123456789"), uint8(12), byte('.'))
	f.Fuzz(func(t *testing.T, array []byte, length uint8, wanted byte) {
		check(t, bytes.Clone(array)[:min(int(length), len(array))], wanted)
	})
}

func TestPrintingAgreesWithStrconv(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), []uint64{math.MaxUint64, 1 << 63}
	for _, power := range powers {
		values = append(values, power-1, power, -power)
	}
	for v := range uint64(10_000) {
		values = append(values, v*10_001, random.Uint64()>>random.IntN(64))
	}
	for _, v := range values {
		if got, want := AppendUint([]byte("a"), v), "a"+strconv.FormatUint(v, 10); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got, want := AppendInt(nil, int64(v)), strconv.FormatInt(int64(v), 10); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

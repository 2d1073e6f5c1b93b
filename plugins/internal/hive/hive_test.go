package hive

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/seeded"
)

func TestDecimalsRoundAsBigRatDoes(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[09]{0,12}[0-9]{1,12}(\.9{0,9}[0-9]{0,20})?(e-?[0-9])?`).Draw(t, "text")
		size := rapid.IntRange(1, MaxPrecision).Draw(t, "size")
		typ := Type{Name: "decimal", Size: size, Scale: rapid.IntRange(0, size).Draw(t, "scale")}
		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(typ.Scale)
		digits := strings.TrimLeft(strings.Replace(want, ".", "", 1), "-0")
		if digits == "" {
			want = strings.TrimPrefix(want, "-")
		}
		kept, _ := new(big.Rat).SetString(want)
		unscaled, rounded, ok := appendUnscaled(nil, []byte(text), &typ)
		if got := string(AppendDecimal(nil, unscaled, typ.Scale)); ok != (len(digits) <= size) || ok && (got != want || rounded != (kept.Cmp(exact) != 0)) {
			t.Fatalf("%s as %s is %s, rounded %t, ok %t; want %s", text, typ, got, rounded, ok, want)
		}
	})
}

func TestShortDecimalsFitAsTheGeneralPathDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		digits := fmt.Sprintf("%0*d", random.IntN(20), random.Uint64()>>random.IntN(64))
		point, typ := random.IntN(len(digits)+1), Type{Name: "decimal", Size: 1 + random.IntN(MaxPrecision)}
		typ.Scale = random.IntN(typ.Size + 1)
		text := []byte("-"[:random.IntN(2)] + digits[:point] + "." + digits[point:])
		if got, want := fmt.Sprint(appendUnscaled(nil, text, &typ)), fmt.Sprint(appendRounded(nil, text, &typ)); got != want {
			t.Fatalf("%s as %s gives %s, want %s", text, typ, got, want)
		}
	}
}

func TestJulianDaysKeepTheirDates(t *testing.T) {
	// The days are Java's, for these dates in its hybrid calendar.
	for day, want := range map[int64]string{-719_164: "1-1-1", -354_280: "1000-1-1", -141_428: "1582-10-4", -141_427: "1582-10-15", 0: "1970-1-1"} {
		year, month, date := engine.CivilDay(FromJulian(day))
		if got := fmt.Sprintf("%d-%d-%d", year, month, date); got != want {
			t.Errorf("day %d is %s, want %s", day, got, want)
		}
	}
}

// FuzzType holds that a type prints as it parses, and that no value makes it panic.
func FuzzType(f *testing.F) {
	f.Add("struct<a:array<decimal(4,1)>,`b c`:map<date,varchar(2)>>", `{"a":[1.25,null],"b c":{"2024-01-01":"x"}}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		typ, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(typ.String()); err != nil || again.String() != typ.String() {
			t.Fatalf("%s parses as %s, %v", typ, again, err)
		}
		_, _ = typ.ParseJSON([]byte(value), engine.Formats{}, engine.Instant)
	})
}

func TestExactUnscaledTakesOnlyWhatTheTypeHolds(t *testing.T) {
	for text, want := range map[string]string{
		"0": "00", "-0.00": "00", "0e9": "00", "1.27": "7f", "1.28": "0080", "-1.28": "80", "-1.29": "ff7f",
		"0001.500": "0096", "15e-1": "0096", "99.99": "270f", "100": "", "1.001": "", "NaN": "", "x": "",
	} {
		if got, ok := ExactUnscaled([]byte(text), 4, 2); fmt.Sprintf("%x", got) != want || ok != (want != "") {
			t.Errorf("%s: got %x, %t", text, got, ok)
		}
	}
}

package engine

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dray-sync/dray/internal/seeded"
)

func reprint(f Formats, kind Kind, text string) (string, error) {
	c := Column{Kind: kind}
	if _, err := f.Parser(kind)(&c, []byte(text)); err != nil {
		return "", err
	}
	return string(Formats{}.Printer(kind)(nil, &c, 0)), nil
}

func TestParsing(t *testing.T) {
	const dirty = "dirty"
	for _, c := range []struct {
		kind       Kind
		text, want string
	}{
		{Int64, "1.9", "1"}, {Int64, "-1.9", "-1"}, {Int64, "1e3", "1000"}, {Int64, "+007", "7"}, {Int64, "0e999999", "0"},
		{Int64, "-9223372036854775808", "-9223372036854775808"}, {Int64, "9223372036854775808", dirty},
		{Int64, "", dirty}, {Int64, " 1", dirty}, {Int64, "NaN", dirty}, {Int64, "1e999999", dirty}, {Int64, "1,000", dirty},
		{Uint64, "18446744073709551615", "18446744073709551615"}, {Uint64, "18446744073709551616", dirty}, {Uint64, "-1", dirty},
		{Decimal, "1.50", "1.50"}, {Decimal, "-Infinity", "-Infinity"}, {Decimal, "1e", dirty}, {Decimal, ".", dirty},
		{Float64, "NaN", "NaN"}, {Float64, "Infinity", "Infinity"}, {Float64, "1e400", dirty}, {Float64, "1e-400", dirty},
		{Float64, "0x10", dirty}, {Float64, "1_0", dirty}, {Float32, "0.1", "0.1"}, {Float32, "1e39", dirty},
		{Bool, "TRUE", "true"}, {Bool, "1", dirty},
		{Text, "a\xffb", dirty},
		{Timestamp, "2024-01-02T03:04:05", "2024-01-02 03:04:05"}, {Timestamp, "2024-01-02 03:04", "2024-01-02 03:04:00"},
		{Timestamp, "2024/1/2 3:04:05.123456789", "2024-01-02 03:04:05.123456789"}, {Timestamp, "2024-01-02 03:04:05.1234567891", dirty},
		{Timestamp, "2024-02-30", dirty}, {Timestamp, "2024-01-02 24:00:00", dirty}, {Timestamp, "2024-01-02x", dirty},
		{Timestamp, "01/02/2024", dirty}, {Timestamp, "0000-01-01", dirty}, {Timestamp, "-infinity", "-infinity"},
		{Instant, "2024-01-02 03:04:05+08", "2024-01-01 19:04:05"}, {Instant, "0044-03-15 12:00:00+00 BC", "0044-03-15 12:00:00 BC"},
		{Date, "12345-06-07", "12345-06-07"}, {Date, "10:00:00", dirty},
		{Time, "-838:59:59.000001", "-838:59:59.000001"}, {Time, "24:00:00", "24:00:00"}, {Time, "10:60:00", dirty},
	} {
		got, err := reprint(Formats{}, c.kind, c.text)
		if err != nil {
			got = dirty
		}
		if got != c.want {
			t.Errorf("%q as %s gives %q (%v), want %q", c.text, c.kind, got, err, c.want)
		}
	}
}

func TestCalendarAgreesWithGo(t *testing.T) {
	for days := int64(-800_000); days < 3_000_000; days += 13 {
		want := time.Unix(days*secondsPerDay, 0).UTC()
		year, month, day := CivilDay(days)
		back, ok := EpochDay(year, month, day)
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || !ok || back != days {
			t.Fatalf("day %d is %d-%d-%d and back %d, want %s", days, year, month, day, back, want)
		}
	}
}

func TestDecimalDigitsAgreeWithBigRat(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,25}(\.[0-9]{0,25})?([eE]-?[0-9]{1,2})?`).Draw(t, "text")
		d, ok := SplitDecimal([]byte(text))
		if !ok {
			t.Fatal("refused")
		}
		highest, lowest := d.Span()
		if highest >= lowest && (d.Digit(highest) == 0 || d.Digit(lowest) == 0) {
			t.Fatalf("the span %d..%d ends in a zero", highest, lowest)
		}
		digits := "0"
		for power := highest; power >= lowest; power-- {
			digits += string(rune('0' + d.Digit(power)))
		}
		got, _ := new(big.Rat).SetString(digits + "e" + big.NewInt(int64(lowest)).String())
		if want, _ := new(big.Rat).SetString(strings.TrimPrefix(text, "-")); got.Cmp(want) != 0 {
			t.Fatalf("digits give %s, want %s", got, want)
		}
	})
}

func TestPatterns(t *testing.T) {
	shanghai, _ := LoadZone("Asia/Shanghai")
	for _, c := range []struct{ pattern, text, value string }{
		{"yyyyMMddHHmmss", "20240102030405", "2024-01-02 03:04:05"},
		{"yyyy年M月d日", "2024年1月2日", "2024-01-02 00:00:00"},
		{"dd/MM/yyyy hh:mm a", "02/01/2024 12:30 AM", "2024-01-02 00:30:00"},
		{"EEE, d MMMM yy K:mm a", "Tue, 2 January 24 3:04 PM", "2024-01-02 15:04:00"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "2024-01-02T03:04:05.000120+08:00", "2024-01-02 03:04:05.00012"},
		{"yyyy-DDD 'o''clock' k Z", "2024-366 o'clock 24 +0800", "2024-12-31 00:00:00"},
	} {
		pattern, err := CompilePattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		f := Formats{Zone: shanghai}.Only(pattern)
		if got, err := reprint(f, Timestamp, c.text); got != c.value {
			t.Errorf("%q reads %q as %q (%v), want %q", c.pattern, c.text, got, err, c.value)
		}
		column := Column{Kind: Timestamp}
		_, _ = Formats{}.Parser(Timestamp)(&column, []byte(c.value))
		if got := string(f.Printer(Timestamp)(nil, &column, 0)); got != c.text {
			t.Errorf("%q prints %q, want %q", c.pattern, got, c.text)
		}
	}
	pattern, _ := CompilePattern("yyyy-MM-dd")
	for _, text := range []string{"2024-01-02 03:04:05", "2023-02-29", "24-01-02", "2024-13-01"} {
		if got, err := reprint(Formats{}.Only(pattern), Timestamp, text); err == nil {
			t.Errorf("yyyy-MM-dd reads %q as %s", text, got)
		}
	}
	for _, text := range []string{"yyyy-MM-ddTHH", "yyyy 'at"} {
		if _, err := CompilePattern(text); err == nil {
			t.Errorf("%q compiled", text)
		}
	}
}

func TestZones(t *testing.T) {
	const spring, autumn = 1710054000, 1730613600 // New York's shifts of 2024.
	fromShifts := ZoneFromShifts([]ZoneShift{{0, -5 * 3600}, {spring, -4 * 3600}, {autumn, -5 * 3600}})
	for _, c := range []struct {
		zones     []string
		wall, utc string
	}{
		{[]string{"GMT+8", "+08:00", "UTC+0800", "Asia/Shanghai"}, "2022-07-10 09:00:00", "2022-07-10 01:00:00"},
		{[]string{"America/New_York", fromShifts}, "2024-01-01 00:00:00", "2024-01-01 05:00:00"},
		{[]string{"America/New_York", fromShifts}, "2024-03-09 23:00:00", "2024-03-10 04:00:00"},
		{[]string{"America/New_York", fromShifts}, "2024-03-10 02:30:00", "2024-03-10 07:30:00"},
		{[]string{"America/New_York", fromShifts}, "2024-07-01 00:00:00", "2024-07-01 04:00:00"},
		{[]string{"America/New_York", fromShifts}, "2024-11-03 01:30:00", "2024-11-03 06:30:00"},
	} {
		for _, name := range c.zones {
			zone, err := LoadZone(name)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := reprint(Formats{Zone: zone}, Instant, c.wall); got != c.utc {
				t.Errorf("%s in %.20s is %s (%v), want %s", c.wall, name, got, err, c.utc)
			}
		}
	}
	for _, name := range []string{"", "Local", "Mars/Olympus", "GMT+25"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("loaded the zone %q", name)
		}
	}
}

// FuzzValues checks that whatever parses prints as text that parses to the same.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1e3", "-0.50", "2024-01-02 03:04:05.678+08", "-12:00:01", "true", "0001-01-01 BC"} {
		f.Add(seed, "yyyy-MM-dd HH:mm:ss.SSSZ")
	}
	f.Fuzz(func(t *testing.T, text, patternText string) {
		formats := []Formats{{}}
		if pattern, err := CompilePattern(patternText); err == nil {
			formats = append(formats, Formats{}.Only(pattern))
			pattern.print(nil, int64(len(text))*1e9, 5, -3600)
		}
		for _, first := range formats {
			for kind := Text; kind <= Instant; kind++ {
				printed, err := reprint(first, kind, text)
				if again, _ := reprint(Formats{}, kind, printed); err == nil && again != printed {
					t.Errorf("%q as %s prints %q, which reads as %q", text, kind, printed, again)
				}
			}
		}
	})
}

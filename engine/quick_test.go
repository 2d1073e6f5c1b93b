package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"
)

func TestShortDecimalsBecomeTheFloatsOfTheGeneralPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"0", "-0", "-0.0", ".5", "5.", "0.0000000000000000001", ".0000000000000000001", "99999999999999999", "100000000000000001"}
	for range 100_000 {
		// Odd numbers past 2^53 lie halfway between floats, as do halves past 2^52.
		texts = append(texts, strconv.FormatUint(1<<53+random.Uint64N(1<<53), 10), strconv.FormatUint(1<<52+random.Uint64N(1<<52), 10)+".5")
		digits := fmt.Sprintf("%0*d", random.IntN(21), random.Uint64()>>random.IntN(64))
		point := random.IntN(len(digits) + 1)
		texts = append(texts, "-"[:random.IntN(2)]+digits[:point]+"."+digits[point:])
	}
	for _, text := range texts {
		got, want := Column{Kind: Float64}, Column{Kind: Float64}
		narrowed, err := parseFloat(&got, []byte(text))
		wantNarrowed, _ := parseAnyFloat(&want, []byte(text))
		if err != nil || narrowed != wantNarrowed || math.Float64bits(got.Floats[0]) != math.Float64bits(want.Floats[0]) {
			t.Fatalf("%s gives %v, %t, %v; want %v, %t", text, got.Floats, narrowed, err, want.Floats, wantNarrowed)
		}
	}
}

func TestQuickCastsAgreeWithThePlainOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{
		"0", "1", "-7", "007", "123456789", "999999999999999999", "9223372036854775808", "1.5", "1e3", " 1", "", "-",
		"1970-01-01", "1969-12-31", "2024-02-29", "2024-02-29 00:00:01", "2024-02-29 00:00:00.5", "infinity", "-infinity",
	}
	for _, kinds := range [][2]Kind{{Text, Int64}, {Integer, Int64}, {Decimal, Int64}, {Integer, Bool}, {Timestamp, Date}} {
		for range 200 {
			src := Column{Kind: kinds[0]}
			for rows := random.IntN(20); src.Len() < rows; {
				if i := random.IntN(len(texts) + 1); i == len(texts) {
					src.AppendNull()
				} else {
					_, _ = Formats{}.Parser(src.Kind)(&src, []byte(texts[i]))
				}
			}
			field := Field{Kind: kinds[1], EmptyAsNull: random.IntN(2) == 0, SQLCasts: random.IntN(2) == 0}
			if got, want := castAll(t, src, field, true), castAll(t, src, field, false); !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v to %+v gives %q, want %q", src, field, got, want)
			}
		}
	}
}

// castAll lists the warnings, the dirty rows and the values.
func castAll(t *testing.T, src Column, to Field, quickly bool) (results []string) {
	env := &Env{Warn: func(text string) { results = append(results, text) }}
	c, err := newCaster(env, Schema{{Kind: src.Kind}}, &Target{Schema: Schema{to}}, func(row DirtyRow) error {
		results = append(results, row.Reason)
		return nil
	})
	if err != nil || c.columns[0].quick == nil {
		t.Fatalf("%s to %s has no quick cast: %v", src.Kind, to.Kind, err)
	}
	if !quickly {
		c.columns[0].quick = nil
	}
	b := BatchOf([]Column{src})
	if err := c.apply(b); err != nil {
		t.Fatal(err)
	}
	for row := range b.Rows() {
		results = append(results, fmt.Sprint(b.Columns[0].IsNull(row), b.Columns[0].Ints[row]))
	}
	return results
}

func TestFixedPatternsAgreeWithTheGeneralPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, layout := range []string{"yyyy-MM-dd HH:mm:ss", "yyyy-dd-MM ss:mm:HH", "yyyyMMdd", "yyyy年MM月dd日", "HH:mm:ss", "dd/MM/yyyy'T'HH"} {
		fast, _ := CompilePattern(layout)
		general := *fast
		if general.fixed = nil; fast.fixed == nil {
			t.Fatalf("%s has no fast path", layout)
		}
		for range 20_000 {
			wall := random.Int64N(330e9) - 70e9
			text := general.print(nil, wall, 0, 0)
			if got := fast.print([]byte("a"), wall, 0, 0); string(got) != "a"+string(text) {
				t.Fatalf("%s prints %s, want %s", layout, got, text)
			}
			text[random.IntN(len(text))] = "0123456789/: \x80\xb0\xff"[random.IntN(16)]
			got, err := reprint(Formats{}.Only(fast), Timestamp, string(text))
			if want, wantErr := reprint(Formats{}.Only(&general), Timestamp, string(text)); got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("%s reads %q as %q, want %q", layout, text, got, want)
			}
		}
	}
}

func TestTimestampsPrintAsGoDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		wall, nanos := random.Int64N(900e9)-62e9, random.Int32N(1e9)/int32(math.Pow10(random.IntN(10)))
		want := time.Unix(wall, int64(nanos)).UTC().Format("2006-01-02 15:04:05.999999999")
		if got := appendISOTimestamp(nil, wall, nanos); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

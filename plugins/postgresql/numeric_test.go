package postgresql

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
)

func FuzzNumeric(f *testing.F) {
	for _, text := range []string{"0", "-0.00", "1.50", "10000", "0.00001", "-123456789.123456789", "1e40", "12.5e-7", ".5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in, out := &engine.Column{Kind: engine.Decimal}, &engine.Column{Kind: engine.Decimal}
		d, ok := engine.SplitDecimal([]byte(text))
		if in.AppendBytes([]byte(text)); !ok || d.NaN || d.Infinite || checkNumeric(in, 0) != "" {
			return
		}
		_ = decodeNumeric(out, encodeNumeric(nil, in, 0))
		want, _ := new(big.Rat).SetString(text)
		if got, ok := new(big.Rat).SetString(string(out.Data)); !ok || got.Cmp(want) != 0 {
			t.Fatalf("%s came back as %s", text, out.Data)
		}
	})
}

func TestShortNumericsEncodeAsTheGeneralPathDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		digits := fmt.Sprintf("%0*d%s", random.IntN(18), random.Uint64()>>random.IntN(64), strings.Repeat("0", random.IntN(3)*random.IntN(5)))
		point := random.IntN(len(digits) + 1)
		c := &engine.Column{Kind: engine.Decimal}
		c.AppendBytes([]byte("-"[:random.IntN(2)] + digits[:point] + "." + digits[point:]))
		if got, want := encodeNumeric(nil, c, 0), encodeAnyNumeric(nil, c.Data); !bytes.Equal(got, want) {
			t.Fatalf("%s gives %x, want %x", c.Data, got, want)
		}
	}
}

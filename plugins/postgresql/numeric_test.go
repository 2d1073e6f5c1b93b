package postgresql

import (
	"math/big"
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

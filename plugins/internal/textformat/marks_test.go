package textformat

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dray-sync/dray/engine"
)

func TestMarkRowsAgreesWithAPlainLoop(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []byte("aaaaaaaa,-\x00\x01\xac\xff\n")
	var marked []bool
	for range 5000 {
		c := engine.Column{Kind: engine.Text}
		var wantMarked []bool
		for range random.IntN(8) {
			value := make([]byte, random.IntN(4)*random.IntN(6))
			for i := range value {
				value[i] = alphabet[random.IntN(len(alphabet))]
			}
			c.AppendBytes(value)
			wantMarked = append(wantMarked, bytes.ContainsAny(value, ",\n"))
		}
		if marked = markRows(marked, &c, []byte(",\n")); !slices.Equal(marked, wantMarked) {
			t.Fatalf("%q ending at %v gives %v", c.Data, c.Ends, marked)
		}
	}
}

package textformat

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/dray-sync/dray/engine"
)

func TestUnmarkedValuesNeedNoMending(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 2000 {
		options := WriteOptions{Encoding: "UTF-8", EscapeChar: pick("", `\`), DateFormat: pick("", "yyyy,MM"), ByteEncoding: pick("", "base64")}
		options.CSV = CSVWriterOptions{UseTextQualifier: true, TextQualifier: `"`, EscapeMode: pick("1", "2"), ForceQualifier: random.IntN(5) == 0}
		e, err := options.NewEncoder(Layout{Quoted: random.IntN(2) == 0, Delimiter: pick(",", "-", "||"), Null: pick("", "N")})
		if err != nil {
			t.Fatal(err)
		}
		columns := []engine.Column{{Kind: engine.Text}, {Kind: engine.Int64}, {Kind: engine.Bytes}, {Kind: engine.Date}, {Kind: engine.Text}}
		for i := range 5 * len(columns) {
			switch c := &columns[i%len(columns)]; {
			case random.IntN(5) == 0:
				c.AppendNull()
			case c.Kind > engine.Decimal:
				c.AppendInt(random.Int64N(2000) - 1000)
			default:
				c.AppendBytes([]byte(pick("", "", "a", "N", " ", "#", "|") + pick("", "", "a", "a", ",", `"`, `\`, "\n", "|", "\t")))
			}
		}
		w, _ := e.NewFile(&engine.Env{Warn: func(string) {}}, nil, io.Discard, nil)
		f, b := w.(*file), engine.BatchOf(columns)
		f.widen(b)
		f.printColumns(b)
		for row := range b.Rows() {
			want, fits := []byte{}, true
			for i := range columns {
				start := len(want)
				if !columns[i].IsNull(row) {
					want = f.columns[i].print(want, &columns[i], row)
				}
				mended, ok := f.mend(want, start, i, columns[i].IsNull(row))
				want, fits = append(mended, e.Delimiter...), fits && ok
			}
			want, f.text = append(want[:len(want)-len(e.Delimiter)], e.lineEnd...), nil
			if dirty := f.appendDelimited(b, row); fits != (dirty == nil) || fits && string(f.text) != string(want) {
				t.Fatalf("with %+v and %+v: got %q, %v; want %q", options, e.Layout, f.text, dirty, want)
			}
		}
	}
}

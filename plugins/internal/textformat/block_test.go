package textformat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
)

// textReader reads its text in blocks, or else a record at a time.
type textReader struct {
	Column []files.Column `json:"column"`
	ReadOptions
	text    string
	buffer  int64
	plainly bool
	decoder *Decoder
}

func (r *textReader) Validate() error {
	picks, err := files.Picks(r.Column)
	if err == nil {
		r.decoder, err = r.NewDecoder(picks, compression.None)
	}
	return err
}

func (r *textReader) Plan(_ context.Context, env *engine.Env, _ int) (*engine.Source, error) {
	src := &engine.Source{Parts: 1, Splits: []engine.Split{{}}}
	_, err := r.decoder.DescribeRecords(env, 1, src)
	return src, err
}

func (r *textReader) Read(_ context.Context, env *engine.Env, _ *engine.Source, _ engine.Split, out *engine.Output) (err error) {
	rows, s := newRowReader(r.decoder, env, out), newScanner(r.decoder.syntax, strings.NewReader(r.text), r.buffer, 1<<20)
	if rows.where = func(line int64) string { return fmt.Sprint(line) }; !r.plainly {
		return rows.readAll(s)
	}
	for err == nil {
		err = rows.addRecord(s, s.next())
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func TestBlocksReadAsSingleRecordsDo(t *testing.T) {
	const typed = `column: [{index: 0, type: "long"}, {index: 1, type: "string"}, {index: 2, type: "double"}, {value: "7", type: "long"},
		{index: 3, type: "date", format: "yyyy-MM-dd"}, {index: 1, type: "bytes"}]`
	usual := [][]string{
		{"0", "7", "-12", "123456789012345678901234567890", `\N`, " 5 ", `"6"`},
		{"", "a", "中文", strings.Repeat("long", 20), `"a,b"`, `"a""b"`, "\"a\nb\"", `\N`},
		{"1.50", "-.5", "3", "1e9", "NaN", `\N`},
		{"2024-02-29", "2024-2-9", `\N`},
	}
	odd := []string{"", "-", "-0", "007", "+1", "1.9", ".", "1.2.3", "x", "\xe4", "\xb8\xad", "\ufffd", "2023-02-29", "a,b", "\r\n", "\n\n", strings.Repeat("9", 9000)}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 120 {
		var text strings.Builder
		oddness := []int{5, 300, 1 << 30}[random.IntN(3)]
		for i := range 4 * random.IntN([]int{20, 3000}[random.IntN(2)]) {
			from := usual[i%4]
			if random.IntN(oddness) == 0 {
				from = odd
			}
			// A quote with a flaw stops the read if a line break comes before it.
			if i%4 == 0 && random.IntN(oddness) == 0 {
				text.WriteString("1,\"a\"b\n")
			}
			text.WriteString(from[random.IntN(len(from))] + ",,,\n"[i%4:i%4+1])
		}
		options := []string{typed, typed + `, encoding: "GBK"`, `column: ["*"]`}[round%3] + `, nullFormat: "\\N"`
		buffer := int64(1) << random.IntN(20)
		read := func(plainly bool) []any {
			m := &enginetest.Memory{}
			plugins := engine.Plugins{Readers: []engine.Plugin[engine.Reader]{{Name: "text", New: func() engine.Reader {
				return &textReader{text: text.String(), buffer: buffer, plainly: plainly}
			}}}}
			r := enginetest.Run(t, m.With(plugins), enginetest.Job(1, `{name: "text", parameter: {`+options+`}}`, ""))
			if r.Err != nil {
				t.Fatal(r.Err)
			}
			return []any{r.Counts, r.Warnings, r.Dirty, m.Written()}
		}
		if got, want := read(false), read(true); !reflect.DeepEqual(got, want) {
			t.Fatalf("round %d: in blocks %.2000q\nsingly %.2000q", round, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func TestSplittingAtAByteAgreesWithTheGeneralWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		line := make([]byte, random.IntN(200))
		for i := range line {
			line[i] = "aaaN,, \t"[random.IntN(8)]
		}
		s := scanner{syntax: syntax{delimiter: []byte(","), trim: random.IntN(2) == 0, null: [][]byte{nil, {}, []byte("N")}[random.IntN(3)]}}
		var want [][]byte
		for field := range strings.SplitSeq(string(line), ",") {
			want = append(want, s.bare([]byte(field)))
		}
		if s.splitAtByte(line); !reflect.DeepEqual(s.fields, want) {
			t.Fatalf("%q gives %q, want %q", line, s.fields, want)
		}
	}
}

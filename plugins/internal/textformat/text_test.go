package textformat

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/internal/seeded"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// cutReader reads one file in ranges of any size.
type cutReader struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	ReadOptions
	files.Reading
}

func (r *cutReader) Validate() (err error) {
	r.Store, r.RangeBytes = storage.Local{}, r.Size
	r.Decoder, err = r.NewDecoder(nil, compression.None)
	return err
}

func (r *cutReader) Plan(ctx context.Context, env *engine.Env, channels int) (*engine.Source, error) {
	info, err := r.Store.Stat(ctx, r.Path)
	if err != nil {
		return nil, err
	}
	return r.Reading.Plan(ctx, env, []storage.Info{info}, channels)
}

func readCut(t *testing.T, content []byte, size int, options string) ([][]string, enginetest.Result) {
	path := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	m := &enginetest.Memory{}
	plugins := engine.Plugins{Readers: []engine.Plugin[engine.Reader]{{Name: "cut", New: func() engine.Reader { return &cutReader{} }}}}
	r := enginetest.Run(t, m.With(plugins), enginetest.Job(2, fmt.Sprintf(`{name: "cut", parameter: {path: %q, size: %d, %s}}`, path, size, options), ""))
	return m.Written(), r
}

func TestCSVReadsTheSameWhereverItIsCut(t *testing.T) {
	field := rapid.StringOf(rapid.SampledFrom([]rune("ab中,\"\n \\#")))
	seeded.Check(t, 100, func(rt *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(field, 2, 3), 1, 20).Draw(rt, "rows")
		var content strings.Builder
		if err := csv.NewWriter(&content).WriteAll(rows); err != nil {
			rt.Fatal(err)
		}
		got, r := readCut(t, []byte(content.String()), rapid.IntRange(1, 40).Draw(rt, "size"), "csvReaderConfig: {trimWhitespace: false}")
		if r.Err != nil || !reflect.DeepEqual(got, rows) {
			rt.Fatalf("%q gives %q, %v", content.String(), got, r.Err)
		}
	})
}

// FuzzCut holds that cutting a file changes nothing, whatever is in it.
func FuzzCut(f *testing.F) {
	options := []string{
		"", "skipHeader: true", "csvReaderConfig: {useTextQualifier: false}", "csvReaderConfig: {useTextQualifier: false, skipEmptyRecords: false}, skipHeader: true",
		`escapeChar: "\\", nullFormat: "\\N"`, "csvReaderConfig: {escapeMode: 2, useComments: true}", `fieldDelimiter: ",,", csvReaderConfig: {recordDelimiter: ";"}`,
	}
	for i := range options {
		f.Add([]byte("\xef\xbb\xbfid,s\r\n1,\"a\r\nb\"\r\n\r\n#2,\\N;\n3,\"c\"\"\\\\\"\r4,\\\n5,\xff\n6,\"x\"y"), uint8(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, content []byte, size, option uint8) {
		o := options[int(option)%len(options)]
		whole, wholeResult := readCut(t, content, 1<<30, o)
		cut, cutResult := readCut(t, content, 1+int(size)+len(content)/50, o)
		if wholeResult.Err != nil && strings.Contains(wholeResult.Err.Error(), "a bug in Dray") || (wholeResult.Err == nil) != (cutResult.Err == nil) {
			t.Fatalf("whole: %v; cut: %v", wholeResult.Err, cutResult.Err)
		}
		if wholeResult.Err == nil && (!reflect.DeepEqual(whole, cut) || wholeResult.Counts.Dirty != cutResult.Counts.Dirty) {
			t.Fatalf("whole: %q, %+v\ncut: %q, %+v", whole, wholeResult.Counts, cut, cutResult.Counts)
		}
	})
}

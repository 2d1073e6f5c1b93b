package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/internal/seeded"
)

// readDamaged holds that a file is read, or refused by name, in bounded memory.
func readDamaged(t *testing.T, fileType, options string, content []byte) {
	path := save(t, filepath.Join(t.TempDir(), "damaged"), string(content))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reader := fmt.Sprintf(`{name: "hdfsreader", parameter: {defaultFS: "file:///", path: %q, fileType: %q, %s}}`, path, fileType, options)
	d, err := enginetest.Start(t, builtin(), enginetest.Job(1, reader, `{name: "streamwriter", parameter: {print: false}}`))
	if err == nil {
		// A small file can rightly hold any number of rows.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err = d.Finish(ctx).Err
	}
	runtime.ReadMemStats(&after)
	switch {
	case after.HeapSys > before.HeapSys+768<<20:
		t.Fatalf("the heap grew by %d bytes", after.HeapSys-before.HeapSys)
	case err == nil, errors.Is(err, context.DeadlineExceeded), len(content) == 0, strings.HasPrefix(err.Error(), "every row is dirty"):
	case !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "a bug in Dray") || !engine.IsPermanent(err):
		t.Fatal(err)
	}
}

// samples are files that Hive 1.2 wrote, of every type.
func samples(t testing.TB, fileType string) (all [][]byte) {
	paths, _ := filepath.Glob("testdata/*." + fileType)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, content)
	}
	if len(all) == 0 {
		t.Fatalf("no sample of %s", fileType)
	}
	return all
}

const sampleTypes = `rcTypes: ["int", "string", "decimal(20,2)", "timestamp", "double", "boolean", "date", "binary"]`

func optionsFor(fileType string, content []byte) string {
	switch {
	case fileType == "rc" && len(content)%2 == 0:
		return sampleTypes
	case fileType == "seq" || fileType == "rc":
		return escapedText
	case fileType == "text":
		return `compress: "hadoop-snappy"`
	}
	return ""
}

func fuzzFiles(f *testing.F, fileType string) {
	for _, sample := range samples(f, fileType) {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, content []byte) { readDamaged(t, fileType, optionsFor(fileType, content), content) })
}

func FuzzORC(f *testing.F)          { fuzzFiles(f, "orc") }
func FuzzParquet(f *testing.F)      { fuzzFiles(f, "parquet") }
func FuzzSequenceFile(f *testing.F) { fuzzFiles(f, "seq") }
func FuzzRCFile(f *testing.F)       { fuzzFiles(f, "rc") }

func FuzzSnappyText(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x04\x00\x00\x00\x06\x04\x0c1,a\n"))
	f.Fuzz(func(t *testing.T, content []byte) { readDamaged(t, "text", optionsFor("text", content), content) })
}

func TestDamagedFilesAreRefusedByName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, fileType := range []string{"orc", "parquet", "seq", "rc"} {
		for _, sample := range samples(t, fileType) {
			for range 150 {
				content := slices.Clone(sample)
				for range 1 + random.IntN(3) {
					content[random.IntN(len(content))] = []byte{0, 0x7f, 0x80, 0xff, byte(random.Uint32())}[random.IntN(5)]
				}
				readDamaged(t, fileType, map[bool]string{true: sampleTypes}[fileType == "rc"], content)
			}
			l := localLake(t)
			save(t, l.dir+"/cut", string(sample[:len(sample)-30]))
			wantError(t, try(t, &enginetest.Memory{}, 1, l.reader("", fileType, sampleTypes), "").Err, "/cut", "cut short")
		}
	}
}

func TestAnyRowsRoundTripThroughEveryCodec(t *testing.T) {
	formats := [][2]string{
		{"orc", "none"}, {"orc", "zlib"}, {"orc", "snappy"}, {"orc", "zstd"}, {"orc", "lz4"},
		{"parquet", "none"}, {"parquet", "gzip"}, {"parquet", "snappy"}, {"parquet", "zstd"}, {"parquet", "lz4_raw"},
		{"text", "gzip"}, {"text", "bzip2"}, {"text", "zstd"}, {"text", "snappy"},
	}
	columns := []*rapid.Generator[string]{
		rapid.Map(rapid.Int64(), func(v int64) string { return fmt.Sprint(v) }),
		rapid.Map(rapid.Int8(), func(v int8) string { return fmt.Sprint(v) }),
		rapid.StringMatching(`-?[1-9][0-9]{0,34}\.[0-9]{3}`),
		rapid.StringMatching("[a中\x01\n\\\\ \"]{0,20}"),
		rapid.SampledFrom([]string{"true", "false"}),
		rapid.StringMatching(`(1969-12-31|1970-01-01|1899-03-04|2038-01-19) (00|23):59:5[89](\.[0-9]{0,8}[1-9])?`),
	}
	const declared = `column: [{name: "a", type: "bigint"}, {name: "b", type: "tinyint"}, {name: "c", type: "decimal(38,3)"}, "d",
		{name: "e", type: "boolean"}, {name: "f", type: "timestamp"}]`
	seeded.Check(t, 5, func(rt *rapid.T) {
		m := &enginetest.Memory{Schema: make(engine.Schema, len(columns))}
		for range rapid.IntRange(1, 60).Draw(rt, "runs") {
			var row []string
			for _, column := range columns {
				row = append(row, rapid.OneOf(column, column, rapid.Just(null)).Draw(rt, "value"))
			}
			m.Rows = append(m.Rows, slices.Repeat([][]string{row}, rapid.SampledFrom([]int{1, 1, 1, 2, 9, 600}).Draw(rt, "repeats"))...)
		}
		for _, format := range formats {
			l, form := localLake(t), fmt.Sprintf("compress: %q, %s", format[1], escapedText)
			write(t, m, l.configured("orc.stripe.size", "1").configured("parquet.block.size", "1").writer("", format[0], declared, form))
			if got, _ := read(t, 1, l.reader("", format[0], form)); !slices.EqualFunc(got, m.Rows, slices.Equal) {
				rt.Fatalf("%s gives other rows", format)
			}
		}
	})
}

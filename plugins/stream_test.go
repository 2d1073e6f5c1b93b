package plugins_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins"
)

func streamReader(rows int, columns string) string {
	return fmt.Sprintf(`{name: "streamreader", parameter: {sliceRecordCount: %d, column: [%s]}}`, rows, columns)
}

func TestStreamsPrintRowsForEachChannel(t *testing.T) {
	r := move(t, streamReader(2, `{value: "你好"}, {type: "long", value: 19890604}, {type: "double", value: "1.50"},
		{type: "date", value: "1989-06-04 00:00:00"}, {type: "bool", value: true}, {type: "bytes", value: "test"}`), `{name: "streamwriter"}`)
	if want := strings.Repeat("你好\t19890604\t1.50\t1989-06-04 00:00:00\ttrue\ttest\n", 4); r.Stdout != want {
		t.Errorf("got %q", r.Stdout)
	}
	if r := write(t, text("a|"+null), `{name: "streamwriter", parameter: {fieldDelimiter: ","}}`); r.Stdout != "a,null\n" {
		t.Errorf("got %q", r.Stdout)
	}
	if r := write(t, text("a"), `{name: "streamwriter", parameter: {print: false}}`); r.Stdout != "" || r.Counts.Written != 1 {
		t.Errorf("got %q, %+v", r.Stdout, r.Counts)
	}
}

func TestRandomValuesKeepToTheirBounds(t *testing.T) {
	rows, _ := read(t, 1, streamReader(200, `{random: "2,3"}, {type: "long", random: "5,6"}, {type: "double", random: "1,1"}, {type: "bool", random: "1,0"}`))
	for _, row := range rows {
		if !regexp.MustCompile(`^\w{2,3} [56] 1(\.\d+)? false$`).MatchString(strings.Join(row, " ")) {
			t.Fatalf("got %q", row)
		}
	}
	wantRefused(t, streamReader(1, `{type: "long", random: "6,5"}`), "", "column[0]", "swap")
}

func TestStreamWriterReplacesOneFile(t *testing.T) {
	path := saved(t, "old\n")
	write(t, counting(3, 2), fmt.Sprintf(`{name: "streamwriter", parameter: {path: %q, fileName: "in.csv"}}`, filepath.Dir(path)))
	if got := contents(t, filepath.Dir(path)+"/*"); got != "1\tv\n2\tv\n3\tv\n" {
		t.Errorf("got %q", got)
	}
}

func TestStreamReaderCancelsCleanly(t *testing.T) {
	enginetest.CancelsCleanly(t, plugins.Builtin(), streamReader(1<<40, `{value: "a"}`))
}

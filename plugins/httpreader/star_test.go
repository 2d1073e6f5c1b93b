package httpreader_test

import (
	"io"
	"net/http"
	"testing"
)

func TestAStarPairsEachRowsKeysByName(t *testing.T) {
	const body = `[{"a": 1, "$.b": 2}, {"$.b": 4, "a": 3, "c": 0}, {"a": 5}, [6, 7]]`
	rows, r := read(t, replying(t, "", body)(""))
	wantRows(t, rows, "1|2", "3|4", "5|NULL")
	wantWarning(t, r, `the key "c"`)
	wantEqual(t, "dirty rows", r.Counts.Dirty, 1)

	pages := map[string]string{"1": "a,b\n1,2\n", "2": "b,a\n4,3\n", "3": "c,a\n0,5\n"}
	rows, r = read(t, api(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, pages[r.FormValue("pageIndex")])
	})(`format: "csv", isPage: true, pageParams: {pageSize: {value: 1}}`))
	wantRows(t, rows, "1|2", "3|4", "5|NULL")
	wantWarning(t, r, `the key "c"`)
	wantWarning(t, r, `lacks the column "b"`)
}

func TestCSVRepliesAsSpreadsheetsSaveThem(t *testing.T) {
	for _, body := range []string{"\ufeffsep=;\r\na;b\r\n1;2\r\n", "a,b\n  \n1,2\n"} {
		rows, r := read(t, replying(t, "text/csv", body)(""))
		wantRows(t, rows, "1|2")
		wantEqual(t, "dirty rows", r.Counts.Dirty, 0)
	}
	wantRefused(t, replying(t, "text/csv", "a;b\n1;2\n")(""), "fieldDelimiter")
	_, r := read(t, replying(t, "text/csv", "Orders,\na,b\n1,2\n")(""))
	wantWarning(t, r, "not a title")
}

func TestHalfACharacterMakesItsRowDirty(t *testing.T) {
	const body = `[{"a": 1, "b": "\ud83d\ude00\n"}, {"a": 2, "b": "cut \ud83d"}, {"a": 3, "b": {"<": 1}}]`
	rows, r := read(t, replying(t, "", body)(""))
	wantRows(t, rows, "1|😀\n", `3|{"<": 1}`)
	wantEqual(t, "dirty rows", r.Counts.Dirty, 1)
}

func TestAQueryLeavesBrokenTextForItsRowToBeDirty(t *testing.T) {
	const body = `[{"b": ["\ud83d\ude00\\ud83d\ufffd"]}, {"b": ["cut \uD83D"]}, {"b": ["\ude00"]}, {"b": ["` + "\xff" + `"]},
		{"b": ["whole", "\ud83d"]}]`
	for _, keys := range []string{`column: ["b[0]"]`, `column: ["b[0]"], resultKey: "$[*]"`} {
		rows, r := read(t, replying(t, "", body)(keys))
		wantRows(t, rows, "😀\\ud83d\ufffd", "whole")
		wantEqual(t, "dirty rows", r.Counts.Dirty, 3)
	}
}

package httpreader_test

import (
	"testing"
)

func TestABrokenNameKeepsItsValuesAndIsWarnedOf(t *testing.T) {
	for _, reply := range []struct{ contentType, body, name string }{
		{"", `[{"a": 1, "cut \ud83d": 2}]`, "cut \ufffd"},
		{"", `{"a": 1, "cut \ud83d": 2}`, "cut \ufffd"},
		{"", "{\"a\": 1, \"caf\xe9\": 2}", "caf\ufffd"},
		{"text/csv", "a,caf\xe9\n1,2\n", "caf\ufffd"},
		{"text/csv", "\xd0\xd5,\xc3\xfb\n1,2\n", "\ufffd\ufffd"},
	} {
		rows, r := read(t, replying(t, reply.contentType, reply.body)(""))
		wantRows(t, rows, "1|2")
		wantWarning(t, r, `"`+reply.name+`" has U+FFFD`)
		wantEqual(t, "warnings", len(r.Warnings), 1)
	}
}

func TestKeysThatDifferOnlyInBrokenTextMakeTheirRowDirty(t *testing.T) {
	// Both keys are GBK.
	const body = "{\"a\": 0, \"\xd0\xd5\": 1, \"\xc3\xfb\": 2}\n{\"a\": 3}"
	rows, r := read(t, replying(t, "", body)(""))
	wantRows(t, rows, "3|NULL|NULL")
	wantEqual(t, "dirty rows", r.Counts.Dirty, 1)

	rows, _ = read(t, replying(t, "", body)(`column: ["a"]`))
	wantRows(t, rows, "0", "3")

	rows, _ = read(t, replying(t, "", body)(`encoding: "GBK"`))
	wantRows(t, rows, "0|1|2", "3|NULL|NULL")
}

package transform_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins/transform"
)

const null = enginetest.Null

func builtin() engine.Plugins { return engine.Plugins{Transformers: transform.All()} }

// text is a source of text columns, from rows whose values are joined by |.
func text(rows ...string) *enginetest.Memory {
	m := &enginetest.Memory{}
	for _, row := range rows {
		m.Rows = append(m.Rows, strings.Split(row, "|"))
	}
	m.Schema = make(engine.Schema, len(m.Rows[0]))
	return m
}

func succeed(t *testing.T, r enginetest.Result) enginetest.Result {
	t.Helper()
	if r.Err != nil {
		t.Fatalf("%v\ndirty: %s", r.Err, describeDirty(r))
	}
	return r
}

func wantRows(t *testing.T, got [][]string, want ...string) {
	t.Helper()
	var joined []string
	for _, row := range got {
		joined = append(joined, strings.Join(row, "|"))
	}
	if !reflect.DeepEqual(joined, want) {
		t.Errorf("got rows\n%.300q\nwant\n%.300q", joined, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%.2000s\nwant\n%.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func describeDirty(r enginetest.Result) (text string) {
	for _, row := range r.Dirty[:min(len(r.Dirty), 30)] {
		if len(row.Values) > 0 && row.Values[0] != nil {
			text += fmt.Sprintf("\n%.20s", *row.Values[0])
		}
		text += fmt.Sprintf(" %s: %s;", row.Column, row.Reason)
	}
	return text
}

// wantDirty takes each dirty row as its first value, and then a colon and its column if that is known.
func wantDirty(t *testing.T, r enginetest.Result, want ...string) {
	t.Helper()
	left := slices.Clone(want)
	for _, row := range r.Dirty {
		left = slices.DeleteFunc(left, func(w string) bool {
			return row.Reason != "" && (w == *row.Values[0] || w == *row.Values[0]+":"+row.Column)
		})
	}
	if len(left) > 0 || r.Counts.Dirty != int64(len(want)) {
		t.Errorf("want dirty rows %q; %q are missing from:%s", want, left, describeDirty(r))
	}
}

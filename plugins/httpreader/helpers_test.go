package httpreader_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins/httpreader"
)

// try runs a job from the reader into a table in memory.
func try(t *testing.T, m *enginetest.Memory, reader string) enginetest.Result {
	t.Helper()
	plugins := engine.Plugins{Readers: []engine.Plugin[engine.Reader]{httpreader.Reader()}}
	return enginetest.Run(t, m.With(plugins), enginetest.Job(1, reader, ""))
}

func read(t *testing.T, reader string) ([][]string, enginetest.Result) {
	t.Helper()
	m := &enginetest.Memory{}
	r := try(t, m, reader)
	if r.Err != nil {
		t.Fatal(r.Err)
	}
	return m.Written(), r
}

func wantRefused(t *testing.T, reader string, parts ...string) {
	t.Helper()
	r := try(t, &enginetest.Memory{}, reader)
	wantError(t, r.Err, parts...)
	if r.Plan != nil {
		t.Errorf("the job was planned, and failed only later: %v", r.Err)
	}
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

func wantWarning(t *testing.T, r enginetest.Result, part string) {
	t.Helper()
	if !slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, part) }) {
		t.Errorf("no warning has %q: %q", part, r.Warnings)
	}
}

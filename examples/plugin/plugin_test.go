package main

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
)

func TestConformance(t *testing.T) {
	enginetest.Conformance(t, withOwn(engine.Plugins{}), func(t *testing.T, schema engine.Schema) enginetest.Store {
		dir := t.TempDir()
		return enginetest.Store{
			Writer: fmt.Sprintf(`{name: "lineswriter", parameter: {path: %q}}`, dir),
			Reader: fmt.Sprintf(`{name: "linesreader", parameter: {path: %q, columns: %d}}`, dir, len(schema)),
			Rows: func() (rows int) {
				paths, _ := filepath.Glob(dir + "/*.lines")
				for _, path := range paths {
					text, _ := os.ReadFile(path)
					rows += strings.Count(string(text), "\n")
				}
				return rows
			},
			Leftovers: func() []string {
				drafts, _ := filepath.Glob(dir + "/.*")
				return drafts
			},
			// Bytes come back as their hex digits.
			Respell: func(field engine.Field, value string) string {
				if field.Kind == engine.Bytes {
					return hex.EncodeToString([]byte(value))
				}
				return value
			},
		}
	})
}

func TestADamagedFileFailsTheRun(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/a.lines", []byte(`["a"]] ["b"]`), 0o600); err != nil {
		t.Fatal(err)
	}
	reader := fmt.Sprintf(`{name: "linesreader", parameter: {path: %q, columns: 1}}`, dir)
	if r := enginetest.Run(t, new(enginetest.Memory).With(withOwn(engine.Plugins{})), enginetest.Job(1, reader, "")); r.Err == nil {
		t.Errorf("it succeeded, with %+v", r.Counts)
	}
}

func TestTheHookSavesTheSummary(t *testing.T) {
	env := &engine.Env{Dir: t.TempDir()}
	err := (&marker{Path: "done"}).Call(t.Context(), env, &engine.HookCall{Summary: []byte(`{"read":1}`)})
	if saved, _ := os.ReadFile(env.Abs("done")); err != nil || string(saved) != `{"read":1}` {
		t.Errorf("got %q, %v", saved, err)
	}
}

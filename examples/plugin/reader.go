package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dray-sync/dray/engine"
)

// reader is its own config: the tags give decoding, validation, the template and the reference.
type reader struct {
	Path    string `json:"path" opts:"required" help:"The folder."`
	Columns int    `json:"columns" opts:"required" help:"How many values a line has."`
}

// Plan makes a task of each file.
func (r *reader) Plan(_ context.Context, env *engine.Env, _ int) (*engine.Source, error) {
	if r.Columns < 1 {
		return nil, engine.BadKey("columns", "must be 1 or more")
	}
	paths, err := filepath.Glob(filepath.Join(env.Abs(r.Path), "*.lines"))
	src := &engine.Source{Schema: make(engine.Schema, r.Columns), Parts: len(paths), LocalFiles: paths}
	for _, path := range paths {
		src.Splits = append(src.Splits, engine.Split{Label: path})
	}
	return src, err
}

// Read gives each value as text, which the engine casts to what the writer wants.
func (r *reader) Read(_ context.Context, env *engine.Env, _ *engine.Source, split engine.Split, out *engine.Output) error {
	if err := env.Reach(split.Label); err != nil {
		return err
	}
	file, err := os.Open(split.Label)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); err == nil; {
		var row []*string
		if err := lines.Decode(&row); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return engine.Permanent(err) // Any other error is retried.
		}
		if len(row) != r.Columns {
			err = out.Reject(engine.DirtyRow{Reason: fmt.Sprintf("the line has %d values", len(row)), Values: row})
			continue
		}
		for i, value := range row {
			if value == nil {
				out.Columns[i].AppendNull()
			} else {
				out.Columns[i].AppendBytes([]byte(*value))
			}
		}
		err = out.EndRow()
	}
	return err
}

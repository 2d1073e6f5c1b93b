// Package stream makes up rows, and prints them.
package stream

import (
	"context"
	"fmt"

	"github.com/dray-sync/dray/engine"
)

// Reader returns streamreader.
func Reader() engine.Plugin[engine.Reader] {
	return engine.Plugin[engine.Reader]{
		Name: "streamreader", Summary: "Makes up rows of constant or random values.",
		New: func() engine.Reader { return &reader{} },
	}
}

type reader struct {
	SliceRecordCount int64    `json:"sliceRecordCount" opts:"required" example:"10" help:"The rows to make on each channel."`
	Column           []column `json:"column" opts:"required" example:"[{\"type\": \"string\", \"value\": \"hello\"}, {\"type\": \"long\", \"random\": \"1,100\"}]" help:"The columns."`
}

func (r *reader) Validate() error {
	if r.SliceRecordCount < 1 {
		return engine.BadKey("sliceRecordCount", "must be at least 1")
	}
	_, _, err := r.generators(engine.Formats{})
	return err
}

func (r *reader) generators(formats engine.Formats) (engine.Schema, []generator, error) {
	schema, generators := make(engine.Schema, len(r.Column)), make([]generator, len(r.Column))
	for i, c := range r.Column {
		var err error
		if schema[i].Kind, generators[i], err = c.generator(formats); err != nil {
			return nil, nil, &engine.KeyError{Key: fmt.Sprintf("column[%d]", i), Err: err}
		}
	}
	return schema, generators, nil
}

func (r *reader) Plan(_ context.Context, env *engine.Env, channels int) (*engine.Source, error) {
	schema, _, err := r.generators(env.Formats)
	src := &engine.Source{Schema: schema, Parts: channels}
	for i := range channels {
		src.Splits = append(src.Splits, engine.Split{Label: fmt.Sprintf("slice %d", i), Part: i, Rows: r.SliceRecordCount})
	}
	return src, err
}

func (r *reader) Read(_ context.Context, env *engine.Env, _ *engine.Source, _ engine.Split, out *engine.Output) error {
	const roundRows, roundBytes = 4096, 256 << 10
	schema, generators, err := r.generators(env.Formats)
	columns := make([]engine.Column, len(schema))
	for left, rows := r.SliceRecordCount, 1; left > 0 && err == nil; {
		for i, generate := range generators {
			columns[i].Reset(schema[i].Kind)
			generate(&columns[i], rows)
		}
		left -= int64(rows)
		// Rounds grow slowly, since random values may be far larger than the first few.
		rows = int(min(left, int64(min(2*rows, roundRows, 1+rows*roundBytes/(engine.BatchOf(columns).Size()+8*rows)))))
		err = out.Put(columns)
	}
	return err
}

package enginetest

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/dray-sync/dray/engine"
)

// Null stands for NULL in a [Memory]'s rows.
const Null = "NULL"

// Memory is a table in the test's memory, read by "memoryreader" and written
// by "memorywriter". Values are text in the default formats, with Bytes in hex
// and instants in UTC.
type Memory struct {
	// Schema and Rows are what the reader gives, in this many Splits (or one).
	Schema engine.Schema
	Rows   [][]string
	Splits int
	// BeforeRow, if set, is called before each row is read. It may block, or
	// fail the read.
	BeforeRow func(ctx context.Context, row int) error
	// Want, if set, is the schema that the writer asks for instead of the source's.
	Want engine.Schema

	mu      sync.Mutex
	written map[int][][]string
}

// With returns the plugins with this table's reader and writer added.
func (m *Memory) With(plugins engine.Plugins) engine.Plugins {
	plugins.Readers = append([]engine.Plugin[engine.Reader]{{Name: "memoryreader", New: func() engine.Reader { return &memoryReader{m} }}}, plugins.Readers...)
	plugins.Writers = append([]engine.Plugin[engine.Writer]{{Name: "memorywriter", New: func() engine.Writer { return &memoryWriter{m} }}}, plugins.Writers...)
	return plugins
}

// Written returns the rows that the writer's tasks committed, in task order.
func (m *Memory) Written() [][]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var rows [][]string
	for task, found := 0, 0; found < len(m.written); task++ {
		if part, ok := m.written[task]; ok {
			rows = append(rows, part...)
			found++
		}
	}
	return rows
}

type memoryReader struct{ table *Memory }

func (r *memoryReader) Plan(context.Context, *engine.Env, int) (*engine.Source, error) {
	src := &engine.Source{Schema: r.table.Schema, Parts: 1}
	splits, rows := max(r.table.Splits, 1), len(r.table.Rows)
	for i := range splits {
		bounds := fmt.Sprintf("[%d,%d]", i*rows/splits, (i+1)*rows/splits)
		src.Splits = append(src.Splits, engine.Split{Label: "rows " + bounds, Spec: json.RawMessage(bounds)})
	}
	return src, nil
}

func (r *memoryReader) Read(ctx context.Context, _ *engine.Env, src *engine.Source, split engine.Split, out *engine.Output) error {
	var bounds [2]int
	if err := json.Unmarshal(split.Spec, &bounds); err != nil {
		return err
	}
	parsers := make([]engine.Parser, len(src.Schema))
	for i, field := range src.Schema {
		parsers[i] = engine.Formats{}.Parser(field.Kind)
	}
	for row := bounds[0]; row < bounds[1]; row++ {
		if r.table.BeforeRow != nil {
			if err := r.table.BeforeRow(ctx, row); err != nil {
				return err
			}
		}
		for i, text := range r.table.Rows[row] {
			if err := appendValue(&out.Columns[i], parsers[i], text); err != nil {
				return engine.Permanent(fmt.Errorf("test row %d: %w", row, err))
			}
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func appendValue(c *engine.Column, parse engine.Parser, text string) (err error) {
	value := []byte(text)
	if text == Null {
		c.AppendNull()
		return nil
	}
	if c.Kind == engine.Bytes {
		if value, err = hex.DecodeString(text); err != nil {
			return err
		}
	}
	_, err = parse(c, value)
	return err
}

type memoryWriter struct{ table *Memory }

func (w *memoryWriter) Plan(_ context.Context, _ *engine.Env, src *engine.Source) (*engine.Target, error) {
	if w.table.Want != nil {
		return &engine.Target{Schema: w.table.Want}, nil
	}
	return &engine.Target{Schema: src.Schema, Ragged: true}, nil
}

func (w *memoryWriter) Open(_ context.Context, _ *engine.Env, attempt *engine.Attempt) (engine.Sink, error) {
	return &memorySink{table: w.table, task: attempt.Task}, nil
}

type memorySink struct {
	table *Memory
	task  int
	rows  [][]string
}

func (s *memorySink) Write(_ context.Context, b *engine.Batch) error {
	for row := range b.Rows() {
		values := make([]string, len(b.Columns))
		for i := range b.Columns {
			switch c := &b.Columns[i]; {
			case c.IsNull(row):
				values[i] = Null
			case c.Kind == engine.Bytes:
				values[i] = hex.EncodeToString(c.BytesAt(row))
			default:
				values[i] = string(engine.Formats{}.Printer(c.Kind)(nil, c, row))
			}
		}
		s.rows = append(s.rows, values)
	}
	return nil
}

func (*memorySink) Flush(context.Context) error { return nil }
func (*memorySink) Close()                      {}

func (s *memorySink) Commit(context.Context, engine.Counts) (json.RawMessage, error) {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	if s.table.written == nil {
		s.table.written = map[int][][]string{}
	}
	s.table.written[s.task] = s.rows
	return nil, nil
}

// Job builds a job file's text from a reader's and a writer's JSON objects,
// {"name": ..., "parameter": ...}. An empty one means the [Memory] plugin.
func Job(channels int, reader, writer string) string {
	if reader == "" {
		reader = `{"name": "memoryreader"}`
	}
	if writer == "" {
		writer = `{"name": "memorywriter"}`
	}
	return fmt.Sprintf(`{"job": {"setting": {"speed": {"channel": %d}}, "content": [{"reader": %s, "writer": %s}]}}`,
		channels, reader, writer)
}

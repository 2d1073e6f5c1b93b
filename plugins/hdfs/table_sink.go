package hdfs

import (
	"bytes"
	"context"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

func (w *writer) Open(ctx context.Context, env *engine.Env, attempt *engine.Attempt) (engine.Sink, error) {
	if !w.byName() {
		return w.Writing.Open(ctx, env, attempt)
	}
	spec, err := specOf(attempt.Target)
	if err != nil {
		return nil, err
	}
	own, err := w.filesFor(spec)
	if err != nil {
		return nil, err
	}
	// Hive parses the text, so the job's date formats do not apply.
	plain := *env
	plain.Formats = engine.Formats{Zone: env.Formats.Zone}
	s := &tableSink{spec: spec, reject: attempt.Reject, columns: make([]engine.Column, len(spec.Schema))}
	if s.keyFitter, err = newKeyFitter(&plain, spec, attempt.Reject); err != nil {
		return nil, err
	}
	whole := *attempt
	whole.Target = &engine.Target{Schema: spec.Schema, Spec: attempt.Target.Spec}
	if s.Sink, err = own.Writing.Open(ctx, &plain, &whole); err != nil {
		return nil, err
	}
	return s, nil
}

// newKeyFitter holds the values of partition columns against their types, as the encoders do with the others.
func newKeyFitter(env *engine.Env, spec *tableSpec, reject func(engine.DirtyRow) error) (*hive.Fitter, error) {
	columns, err := hive.Columns(spec.Schema)
	if err != nil || !spec.Routes() {
		return nil, err
	}
	for i := range columns {
		if !spec.IsKey(i) {
			columns[i].Type = hive.Type{Name: "bigint"} // Any value passes for one.
		}
	}
	fitter := hive.NewFitter(env, columns, reject)
	fitter.AsText = true
	return fitter, nil
}

// tableSink brings the source's columns into the table's order, with NULL in the others.
type tableSink struct {
	engine.Sink
	spec      *tableSpec
	reject    func(engine.DirtyRow) error
	keyFitter *hive.Fitter
	columns   []engine.Column
	subset    hive.Subset
}

func (s *tableSink) Write(ctx context.Context, b *engine.Batch) (err error) {
	if s.spec.Format.Escape != "" && !s.spec.Format.EscapesLines {
		if b, err = s.withoutLineBreaks(b); err != nil || b.Rows() == 0 {
			return err
		}
	}
	b = s.arrange(b)
	if s.keyFitter != nil {
		if b, err = s.keyFitter.Fit(b); err != nil || b.Rows() == 0 {
			return err
		}
	}
	return s.Sink.Write(ctx, b)
}

func (s *tableSink) arrange(b *engine.Batch) *engine.Batch {
	for i := range s.columns {
		column := &s.columns[i]
		if source := slices.Index(s.spec.Places, i); source >= 0 {
			*column = b.Columns[source]
			continue
		}
		column.Reset(s.spec.Schema[i].Kind)
		for range b.Rows() {
			column.AppendNull()
		}
	}
	arranged := engine.BatchOf(s.columns)
	arranged.Keys = b.Keys
	return arranged
}

// withoutLineBreaks rejects the rows whose escaped line breaks Hive would read as the letters n and r.
func (s *tableSink) withoutLineBreaks(b *engine.Batch) (*engine.Batch, error) {
	var suspects []int
	for i, column := range b.Columns {
		if column.Kind == engine.Text && !s.spec.IsKey(s.spec.Places[i]) && bytes.ContainsAny(column.Data, "\r\n") {
			suspects = append(suspects, i)
		}
	}
	if suspects == nil {
		return b, nil
	}
	var kept []int
	for row := range b.Rows() {
		at := slices.IndexFunc(suspects, func(i int) bool {
			return bytes.ContainsAny(b.Columns[i].BytesAt(row), "\r\n")
		})
		if at < 0 {
			kept = append(kept, row)
			continue
		}
		err := s.reject(engine.DirtyRow{
			Column: s.spec.Schema[s.spec.Places[suspects[at]]].Name, Values: b.Values(row), Key: b.Key(row),
			Reason: "the value has a line break, which Hive reads only if the table has serialization.escape.crlf=true",
		})
		if err != nil {
			return nil, err
		}
	}
	return s.subset.Of(b, kept), nil
}

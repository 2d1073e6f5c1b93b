package icewrite

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
	"github.com/dray-sync/dray/plugins/internal/parquet"
	"github.com/dray-sync/dray/plugins/internal/where"
)

// rowBits is the part of an upserted row's order that counts within its task.
const rowBits = 44

// sink has one data file open at a time. Where rows replace others, the last column of its batches is their order:
// of two rows with one key, that with the greater order stays.
type sink struct {
	env     *engine.Env
	attempt *engine.Attempt
	plan    *plan
	storage *icetable.Files
	place   place

	filter      *where.Filter
	layout      parquet.LakeLayout
	settings    fileSettings
	fitter      *hive.Fitter
	partitioner *partitioner
	groups      files.Groups
	// keys is nil unless rows replace others.
	keys *keyLog

	received  int64
	order     engine.Column
	subset    hive.Subset
	picked    []int
	partition []byte

	file    *openFile
	done    []written
	receipt receipt
}

func (w *writer) filter(env *engine.Env, schema engine.Schema) (*where.Filter, error) {
	if w.condition == nil {
		return nil, nil
	}
	filter, err := w.condition.Bind(schema, env.Formats.Zone)
	if err != nil {
		return nil, &engine.KeyError{Key: "overwrite.where", Err: err}
	}
	return filter, nil
}

func (w *writer) Open(ctx context.Context, env *engine.Env, attempt *engine.Attempt) (_ engine.Sink, err error) {
	s := &sink{env: env, attempt: attempt}
	s.plan, err = planOf(attempt.Target)
	if err != nil {
		return nil, err
	}
	s.filter, err = w.filter(env, attempt.Target.Schema)
	if err != nil {
		return nil, err
	}
	s.storage = w.Files(env)
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *sink) start(ctx context.Context) (err error) {
	s.layout, err = layoutOf(s.plan.columns())
	if err != nil {
		return err
	}
	s.settings, err = s.plan.Properties.fileSettings(s.plan.Schema)
	if err != nil {
		return err
	}
	s.partitioner, err = newPartitioner(s.plan)
	if err != nil {
		return err
	}
	s.place, err = placeOf(ctx, s.storage, s.plan, s.attempt.Run)
	if err != nil {
		return err
	}
	fitted := slices.Clone(s.layout.Columns)
	for _, at := range s.plan.Key {
		fitted[at].Type.NotNull = true
	}
	if s.plan.Changes {
		fitted = append(fitted, hive.Column{Name: opColumn, Type: hive.Type{Name: "string"}})
	}
	if s.plan.Key != nil {
		fitted = append(fitted, orderColumn())
	}
	s.fitter = newFitter(s.env, fitted, s.reject)
	// A load replaces all rows, and its keys differ.
	if s.plan.Key != nil && !s.plan.Load {
		s.keys = newKeyLog(s, fitted)
	}
	return nil
}

func orderColumn() hive.Column {
	return hive.Column{Name: positionColumn, Type: hive.Type{Name: "bigint"}}
}

func newFitter(env *engine.Env, columns []hive.Column, reject func(engine.DirtyRow) error) *hive.Fitter {
	fitter := hive.NewFitter(env, columns, reject)
	fitter.Gregorian = true
	return fitter
}

func (s *sink) reject(row engine.DirtyRow) error {
	row.Values = row.Values[:len(s.attempt.Target.Schema)]
	return s.attempt.Reject(row)
}

// name is that of one of the attempt's files.
func (s *sink) name(suffix string) string {
	return fmt.Sprintf("%s%05d-%d%s", s.place.prefix(), s.attempt.Task, s.attempt.Number, suffix)
}

func (s *sink) Write(ctx context.Context, b *engine.Batch) (err error) {
	switch {
	case s.plan.Changes:
		b, err = s.takeDeletes(ctx, b)
	case s.keys != nil:
		b = s.numbered(b)
	case s.filter != nil:
		b, err = s.rejectOutside(b)
	}
	if err != nil {
		return err
	}
	b, err = s.fitter.Fit(b)
	if err != nil || b.Rows() == 0 {
		return err
	}
	if len(s.partitioner.fields) == 0 {
		return s.writeRows(ctx, "", b)
	}
	for row := range b.Rows() {
		s.partition, err = s.partitioner.appendKey(s.partition[:0], b, row)
		if err != nil {
			return err
		}
		s.groups.Add(s.partition, b, row)
	}
	if err := s.groups.Spill(); err != nil || !s.groups.Full() {
		return err
	}
	return s.drain(ctx)
}

// numbered adds the rows' order, in which those of a later task follow those of an earlier one.
func (s *sink) numbered(b *engine.Batch) *engine.Batch {
	s.order.Reset(engine.Int64)
	for range b.Rows() {
		s.order.AppendInt(int64(s.attempt.Task)<<rowBits + s.received)
		s.received++
	}
	wider := engine.BatchOf(append(slices.Clip(b.Columns), s.order))
	wider.Keys = b.Keys
	return wider
}

// rejectOutside keeps out the rows that the next run would not replace.
func (s *sink) rejectOutside(b *engine.Batch) (*engine.Batch, error) {
	s.picked = s.filter.Rows(b.Columns, b.Rows(), s.picked[:0])
	next := 0
	for row := range b.Rows() {
		if next < len(s.picked) && s.picked[next] == row {
			next++
			continue
		}
		dirty := engine.DirtyRow{
			Reason: "the row does not meet overwrite.where", Values: b.Values(row), Key: b.Key(row),
		}
		if err := s.attempt.Reject(dirty); err != nil {
			return nil, err
		}
	}
	return s.subset.Of(b, s.picked), nil
}

// takeDeletes notes the deletes and truncates of a change log, and gives its other rows.
func (s *sink) takeDeletes(ctx context.Context, b *engine.Batch) (*engine.Batch, error) {
	ops, positions := &b.Columns[len(b.Columns)-2], &b.Columns[len(b.Columns)-1]
	var deletes []int
	s.picked = s.picked[:0]
	for row := range b.Rows() {
		switch string(ops.BytesAt(row)) {
		case "truncate":
			s.receipt.Truncation = positions.Ints[row]
		case "delete":
			deletes = append(deletes, row)
		default:
			s.picked = append(s.picked, row)
		}
	}
	if deletes != nil {
		if err := s.keys.addDeletes(ctx, s.subset.Of(b, deletes)); err != nil {
			return nil, err
		}
	}
	return s.subset.Of(b, s.picked), nil
}

func (s *sink) drain(ctx context.Context) error {
	return s.groups.Drain(func(partition string, b *engine.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.writeRows(ctx, partition, b)
	})
}

func (s *sink) writeRows(ctx context.Context, partition string, b *engine.Batch) error {
	if s.file == nil || string(s.file.Partition) != partition || s.file.rows.Size() >= s.settings.fileBytes {
		if err := s.startFile(ctx, []byte(partition)); err != nil {
			return err
		}
	}
	if s.keys != nil {
		if err := s.keys.add(ctx, b, spot{file: len(s.done), row: s.file.Rows}); err != nil {
			return err
		}
	}
	return s.file.write(b)
}

func (s *sink) startFile(ctx context.Context, partition []byte) error {
	if err := s.endFile(); err != nil {
		return err
	}
	folder, err := s.partitioner.folder(partition)
	if err != nil {
		return err
	}
	name := folder + s.name(fmt.Sprintf("-%05d.parquet", len(s.done)))
	s.file, err = s.place.newFile(ctx, s.env, name, s.layout, s.settings)
	if err == nil {
		s.file.Partition = partition
	}
	return err
}

func (s *sink) endFile() error {
	if s.file == nil {
		return nil
	}
	if err := s.file.finish(); err != nil {
		return err
	}
	s.file.Metrics = allowed(s.file.Metrics, s.settings.metrics)
	s.done = append(s.done, s.file.written)
	s.file = nil
	return nil
}

func (s *sink) Flush(ctx context.Context) error {
	if err := s.drain(ctx); err != nil {
		return err
	}
	return s.endFile()
}

func (s *sink) Commit(ctx context.Context, _ engine.Counts) (json.RawMessage, error) {
	if s.keys != nil {
		if err := s.keys.finish(ctx); err != nil {
			return nil, err
		}
	}
	s.receipt.Files, _ = json.Marshal(s.done) // Plain structs always encode.
	if len(s.receipt.Files) > maxInlineFiles {
		n, err := s.place.newNote(ctx, s.name(".files"))
		if err != nil {
			return nil, err
		}
		defer n.abort()
		_, _ = n.Write(s.receipt.Files) // finish repeats the error.
		if err := n.finish(ctx); err != nil {
			return nil, err
		}
		s.receipt.Files = nil
		s.receipt.FilesNote = n.name
	}
	return json.Marshal(s.receipt)
}

func (s *sink) Close() {
	if s.file != nil {
		s.file.draft.Abort()
	}
	if s.keys != nil {
		s.keys.note.abort()
	}
	s.groups.Close()
	s.storage.Close()
}

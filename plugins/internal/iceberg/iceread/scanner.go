package iceread

import (
	"context"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
	"github.com/dray-sync/dray/plugins/internal/where"
)

// Scanner reads some columns of single files, deleted rows too, for a writer that needs the rows' positions.
type Scanner struct {
	task   task
	pruner *pruner
}

// NewScanner takes a filter that is bound to the fields, or nil. It uses that only to pass over what cannot match.
func NewScanner(
	env *engine.Env, files *icetable.Files, table *icetable.Table, fields []iceberg.NestedField, filter *where.Filter,
) (*Scanner, error) {
	l, err := new(reader).layoutOf(env, table, iceberg.NewSchema(0, fields...))
	if err != nil {
		return nil, err
	}
	inUTC := *env
	inUTC.Formats = engine.Formats{Zone: time.UTC}
	t := task{layout: *l, env: &inUTC, files: files, limits: usualLimits(), filter: filter}
	return &Scanner{task: t, pruner: newPruner(l, filter)}, nil
}

// Read gives a file's rows in runs, each with the position of its first.
func (s *Scanner) Read(
	ctx context.Context, file iceberg.DataFile, use func(columns []engine.Column, first int64) error,
) error {
	spec, err := s.task.spec(file.SpecID())
	if err != nil || !s.pruner.mayMatchFile(spec, file) {
		return err
	}
	return s.task.read(ctx, &tableFile{DataFile: file, spec: spec}, s.task.Fields, s.task.filter, use)
}

// OnlyFor gives the one data file whose positions a delete file has, or "" if it may be for several.
func OnlyFor(deletes iceberg.DataFile) string {
	return scopeOf(iceberg.UnpartitionedSpec, deletes).path
}

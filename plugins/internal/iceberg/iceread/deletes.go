package iceread

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
)

// markDeleted marks, in each data file, the rows that the delete files of these manifests remove.
func (t *task) markDeleted(ctx context.Context, manifests []iceberg.ManifestFile, data []*tableFile) error {
	within := map[scope][]*tableFile{}
	for _, f := range data {
		for _, covering := range scopesOver(f.spec, f.DataFile) {
			within[covering] = append(within[covering], f)
		}
	}
	groups := map[string]*equalityGroup{}
	for _, m := range manifests {
		for entry, err := range t.files.Entries(ctx, m) {
			if err != nil {
				return err
			}
			if entry.Status() == iceberg.EntryStatusDELETED {
				continue
			}
			deletes, err := t.fileOf(m, entry)
			if err != nil {
				return err
			}
			covered := scopeOf(deletes.spec, deletes.DataFile)
			if !slices.ContainsFunc(within[covered], deletes.appliesTo) {
				continue
			}
			ids := equalityIDs(deletes.DataFile)
			if ids == nil {
				if err := t.markPositions(ctx, deletes, within[covered]); err != nil {
					return err
				}
				continue
			}
			name := fmt.Sprint(ids, covered.partition)
			if groups[name] == nil {
				groups[name] = &equalityGroup{ids: ids, data: within[covered]}
			}
			groups[name].deletes = append(groups[name].deletes, deletes)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if err := t.markEqual(ctx, groups[name]); err != nil {
			return err
		}
	}
	return nil
}

// appliesTo is for a data file in the scope of this delete file. An equality delete spares the rows of its own commit.
func (f *tableFile) appliesTo(data *tableFile) bool {
	if f.ContentType() == iceberg.EntryContentEqDeletes {
		return data.sequence < f.sequence
	}
	return data.sequence <= f.sequence
}

func (t *task) markPositions(ctx context.Context, deletes *tableFile, data []*tableFile) error {
	least, most := string(deletes.LowerBoundValues()[pathID]), string(deletes.UpperBoundValues()[pathID])
	byPath := map[string][]*tableFile{}
	for _, f := range data {
		path := f.FilePath()
		if deletes.appliesTo(f) && path >= least && (most == "" || path <= most) {
			byPath[path] = append(byPath[path], f)
		}
	}
	switch {
	case len(byPath) == 0:
		return nil
	case deletes.FileFormat() == iceberg.PuffinFile:
		return t.markByVector(ctx, deletes, data)
	}
	fields := iceberg.PositionalDeleteSchema.Fields()
	return t.read(ctx, deletes, fields, nil, func(columns []engine.Column, _ int64) error {
		for row, position := range columns[1].Ints {
			for _, f := range byPath[string(columns[0].BytesAt(row))] {
				if position >= 0 && position < f.Count() && !columns[1].IsNull(row) {
					f.deleted.set(position)
				}
			}
		}
		return nil
	})
}

func (t *task) markByVector(ctx context.Context, vector *tableFile, data []*tableFile) error {
	return t.open(ctx, vector, func(in *files.Input) error {
		offset, size := vector.ContentOffset(), vector.ContentSizeInBytes()
		if vector.ReferencedDataFile() == nil || offset == nil || size == nil ||
			*offset < 0 || *size < 0 || *size > in.Size-*offset {
			return errVector
		}
		blob := make([]byte, *size)
		if _, err := io.ReadFull(io.NewSectionReader(in, *offset, *size), blob); err != nil {
			return err
		}
		for _, f := range data {
			count, err := markVector(blob, f.Count(), &f.deleted)
			if err != nil || count != vector.Count() {
				return errVector
			}
		}
		return nil
	})
}

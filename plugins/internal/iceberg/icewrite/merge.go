package icewrite

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
)

// merge finds the rows that the run's keys replace or delete, among its own and the table's. Data files never change,
// so what it has found in one holds for each try.
type merge struct {
	c *committer
	// files has the run's own, and then the table's that have been looked at.
	files  []*victim
	byPath map[string]*victim
	// starts has the first of each receipt's files.
	starts []int
}

func newMerge(c *committer) *merge {
	m := &merge{c: c, byPath: map[string]*victim{}}
	for _, own := range c.added.byTask {
		m.starts = append(m.starts, len(m.files))
		m.files = append(m.files, own...)
	}
	return m
}

// victims gives the files of a draft that have rows to delete.
func (m *merge) victims(ctx context.Context, d *draft) (victims []*victim, _ error) {
	j := newJoin(m)
	defer j.groups.Close()
	if err := j.addOwn(ctx); err != nil {
		return nil, err
	}
	keys, err := newKeyReader(d)
	if err != nil {
		return nil, err
	}
	old := d.old
	if m.c.clearsAll() {
		old = nil
	}
	err = d.eachLive(ctx, old, iceberg.ManifestContentData, func(file iceberg.DataFile) error {
		if known, isKnown := m.byPath[file.FilePath()]; isKnown {
			victims = append(victims, known)
			return nil
		}
		if !j.mayHave(keys.first, file) {
			return nil
		}
		v := oldVictim(file)
		m.byPath[v.path] = v
		m.files = append(m.files, v)
		victims = append(victims, v)
		return keys.read(ctx, file, len(m.files)-1, j.add)
	})
	if err != nil {
		return nil, err
	}
	if err := j.finish(ctx); err != nil {
		return nil, err
	}
	victims = slices.Concat(victims, slices.Concat(m.c.added.byTask...))
	return slices.DeleteFunc(victims, func(v *victim) bool { return v.dead == nil }), nil
}

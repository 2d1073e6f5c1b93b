package icewrite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/iceberg/iceread"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
)

// draft is the run's snapshot as it would follow one version of the table.
type draft struct {
	*committer
	table *icetable.Table
	// old has the parent's manifests that list any file.
	old []iceberg.ManifestFile
	// gone has the paths of the files that single rows' deletion has made useless.
	gone map[string]bool

	deletes        []iceberg.ManifestFile
	gained, losses tally
	// written has the locations of the files that only this draft needs.
	written []string
}

func (d *draft) build(ctx context.Context, merge *merge) (_ *icetable.Snapshot, err error) {
	if d.table.FormatVersion > icetable.WrittenFormat {
		return nil, engine.Permanent(fmt.Errorf("%s has been upgraded to format version %d, which Dray does not write",
			d.Table, d.table.FormatVersion))
	}
	d.old, err = d.files.Manifests(ctx, d.table.Current())
	if err != nil {
		return nil, err
	}
	d.old = slices.DeleteFunc(d.old, func(m iceberg.ManifestFile) bool { return !isLive(m) })
	d.gained = d.added.tally
	var victims []*victim
	switch {
	case d.overwritesPartitions():
		err = checkOneSpec(d.old, d.plan.Spec)
	case d.condition != nil:
		victims, err = d.matching(ctx)
	case d.plan.Key != nil:
		victims, err = merge.victims(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	if err := d.strike(ctx, victims); err != nil {
		return nil, err
	}
	kept, err := d.carryOver(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := newSnapshot(d.table, snapshotID(d.run.ID), summaryOf(d.table, d.gained, d.losses))
	snapshot.Summary[runProperty] = d.run.ID
	if d.overwritesPartitions() {
		snapshot.Summary["replace-partitions"] = "true"
	}
	snapshot.ManifestList = d.metadataFile(d.table, "snap")
	d.written = append(d.written, snapshot.ManifestList)
	all := slices.Concat(d.added.manifests, d.deletes, kept)
	if slices.ContainsFunc(victims, func(v *victim) bool { return !v.isOld }) {
		// PyIceberg 0.10 passes over deletes that have their data's sequence number, so the snapshot takes two.
		for i, m := range d.added.manifests {
			all[i] = relisted(m).SequenceNum(snapshot.SequenceNumber, snapshot.SequenceNumber).Build()
		}
		snapshot.SequenceNumber++
	}
	return snapshot, d.putList(ctx, d.table, snapshot, all)
}

func (d *draft) spec(id int32) (iceberg.PartitionSpec, error) {
	spec, found := d.table.SpecByID(int(id))
	if !found {
		return spec, engine.Permanent(fmt.Errorf("a manifest has the partition spec %d, which the table lacks", id))
	}
	return spec, nil
}

// drops reports whether one of the parent's files is left out.
func (d *draft) drops(file iceberg.DataFile) bool {
	if d.overwritesPartitions() && int(file.SpecID()) == d.plan.Spec.ID() {
		return d.added.partitions[iceread.PartitionKey(&d.plan.Spec, file)]
	}
	return d.gone[file.FilePath()]
}

// manifestKind is what the manifests that are merged must share.
type manifestKind struct {
	spec    int32
	content iceberg.ManifestContent
}

// carryOver gives the parent's manifests. It rewrites those that lose a file, and merges the small ones once there are
// as many as the table allows.
func (d *draft) carryOver(ctx context.Context) (kept []iceberg.ManifestFile, _ error) {
	clearsAll := d.clearsAll()
	isSmall := func(m iceberg.ManifestFile) bool { return m.Length() < manifestBytes(d.table)/2 }
	small := map[manifestKind]int64{}
	for _, m := range d.old {
		if isSmall(m) && !strings.EqualFold(d.table.Properties["commit.manifest-merge.enabled"], "false") {
			small[manifestKind{m.PartitionSpecID(), m.ManifestContent()}]++
		}
	}
	many := max(properties(d.table.Properties).number("commit.manifest.min-count-to-merge", 100)-1, 2)
	outs := map[manifestKind]*manifests{}
	for _, m := range d.old {
		kind := manifestKind{m.PartitionSpecID(), m.ManifestContent()}
		loses, err := d.loses(ctx, m)
		if err != nil {
			return nil, err
		}
		if !clearsAll && !loses && (!isSmall(m) || small[kind] < many) {
			kept = append(kept, m)
			continue
		}
		if outs[kind] == nil {
			spec, err := d.spec(kind.spec)
			if err != nil {
				return nil, err
			}
			outs[kind] = d.newManifests(d.table, spec, kind.content)
		}
		if err := d.rewrite(ctx, m, outs[kind], clearsAll); err != nil {
			return nil, err
		}
	}
	for _, out := range outs {
		rewritten, err := d.finish(ctx, out)
		if err != nil {
			return nil, err
		}
		kept = append(kept, rewritten...)
	}
	return kept, nil
}

func (d *draft) loses(ctx context.Context, m iceberg.ManifestFile) (loses bool, err error) {
	if len(d.gone) == 0 && len(d.added.partitions) == 0 {
		return false, nil
	}
	err = d.eachLive(ctx, []iceberg.ManifestFile{m}, m.ManifestContent(), func(file iceberg.DataFile) error {
		loses = loses || d.drops(file)
		return nil
	})
	return loses, err
}

func (d *draft) rewrite(ctx context.Context, m iceberg.ManifestFile, out *manifests, clearsAll bool) error {
	for entry, err := range d.files.Entries(ctx, m) {
		switch {
		case err != nil, entry.Status() == iceberg.EntryStatusDELETED:
		case clearsAll || d.drops(entry.DataFile()):
			d.losses.count(entry.DataFile())
			err = out.put(ctx, (*iceberg.ManifestWriter).Delete, entry)
		default:
			err = out.put(ctx, (*iceberg.ManifestWriter).Existing, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) finish(ctx context.Context, out *manifests) ([]iceberg.ManifestFile, error) {
	done, err := out.finish(ctx)
	for _, m := range done {
		d.written = append(d.written, m.FilePath())
	}
	return done, err
}

// discard removes the files of a draft that the catalog has refused.
func (d *draft) discard(ctx context.Context) {
	for _, location := range d.written {
		if err := d.files.Remove(ctx, location); err != nil {
			d.env.Warnf("some unused files stay in the table's folder: %v", err)
			return
		}
	}
}

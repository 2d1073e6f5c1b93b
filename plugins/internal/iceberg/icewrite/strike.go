package icewrite

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/iceberg/iceread"
	"github.com/dray-sync/dray/plugins/internal/parquet"
)

// strike gives each victim one delete file, which takes in those that it had. A file with no row left is dropped.
func (d *draft) strike(ctx context.Context, victims []*victim) error {
	if len(victims) == 0 && len(d.gone) == 0 {
		return nil
	}
	earlier := map[string][]iceberg.DataFile{}
	for _, v := range victims {
		earlier[v.path] = nil
	}
	err := d.eachLive(ctx, d.old, iceberg.ManifestContentDeletes, func(deletes iceberg.DataFile) error {
		path := iceread.OnlyFor(deletes)
		if _, isHit := earlier[path]; isHit {
			earlier[path] = append(earlier[path], deletes)
		} else if d.gone[path] {
			d.drop(deletes.FilePath())
		}
		return nil
	})
	if err != nil {
		return err
	}
	outs := map[int32]*manifests{}
	for _, v := range victims {
		if err := d.strikeOne(ctx, v, earlier[v.path], outs); err != nil {
			return err
		}
	}
	for _, out := range outs {
		done, err := d.finish(ctx, out)
		if err != nil {
			return err
		}
		d.deletes = append(d.deletes, done...)
	}
	return d.place.store.Sync(ctx, d.place.dir)
}

func (d *draft) strikeOne(ctx context.Context, v *victim, earlier []iceberg.DataFile, outs map[int32]*manifests) error {
	// The victim itself stays as it is, for the next try.
	all := *v
	all.dead = make([]uint64, len(v.dead))
	if err := d.readDeletes(ctx, earlier, &all); err != nil {
		return err
	}
	before := all.count()
	for i, word := range v.dead {
		all.dead[i] |= word
	}
	if all.count() == before {
		return nil
	}
	for _, deletes := range earlier {
		d.drop(deletes.FilePath())
	}
	switch {
	case v.isOld && all.count() == v.rows:
		d.drop(v.path)
		return nil
	case d.table.FormatVersion < 2:
		return needsVersion2(d.Table)
	}
	spec, err := d.spec(v.spec)
	if err != nil {
		return err
	}
	file, err := d.writeDeletes(ctx, &all)
	if err != nil {
		return err
	}
	entry, err := d.entryOf(file, spec, v.partition, iceberg.EntryContentPosDeletes)
	if err != nil {
		return err
	}
	d.gained.count(entry)
	if outs[v.spec] == nil {
		outs[v.spec] = d.newManifests(d.table, spec, iceberg.ManifestContentDeletes)
	}
	return outs[v.spec].add(ctx, entry)
}

func (d *draft) readDeletes(ctx context.Context, files []iceberg.DataFile, into *victim) error {
	scanner, err := iceread.NewScanner(d.env, d.files, d.table, iceberg.PositionalDeleteSchema.Fields()[1:], nil)
	for i := 0; err == nil && i < len(files); i++ {
		err = scanner.Read(ctx, files[i], func(columns []engine.Column, _ int64) error {
			for _, row := range columns[0].Ints {
				into.kill(row)
			}
			return nil
		})
	}
	return err
}

func (d *draft) writeDeletes(ctx context.Context, v *victim) (written, error) {
	layout, err := layoutOf(iceberg.PositionalDeleteSchema.Fields())
	if err != nil {
		return written{}, err
	}
	settings, err := d.plan.Properties.fileSettings(iceberg.PositionalDeleteSchema)
	if err != nil {
		return written{}, err
	}
	name := fmt.Sprintf("%s%s-deletes.parquet", d.place.prefix(), uuid.NewString())
	file, err := d.place.newFile(ctx, d.env, name, layout, settings)
	if err != nil {
		return written{}, err
	}
	err = writePositions(file, v)
	if err == nil {
		err = file.finish()
	}
	if err != nil {
		file.draft.Abort()
		return written{}, err
	}
	// Readers tell by these two bounds that the deletes are for one file.
	at := slices.IndexFunc(file.Metrics, func(m parquet.Metrics) bool { return m.ID == layout.IDs[0].ID })
	file.Metrics[at].Lower = []byte(v.path)
	file.Metrics[at].Upper = []byte(v.path)
	d.written = append(d.written, d.plan.Data+"/"+name)
	return file.written, d.place.publish(ctx, name)
}

func writePositions(file *openFile, v *victim) error {
	const batchRows = 2048
	columns := []engine.Column{{Kind: engine.Text}, {Kind: engine.Int64}}
	path := []byte(v.path)
	for i, word := range v.dead {
		for ; word != 0; word &= word - 1 {
			columns[0].AppendBytes(path)
			columns[1].AppendInt(int64(i)*64 + int64(bits.TrailingZeros64(word)))
		}
		if rows := columns[1].Len(); rows < batchRows && (rows == 0 || i < len(v.dead)-1) {
			continue
		}
		if err := file.write(engine.BatchOf(columns)); err != nil {
			return err
		}
		columns[0].Reset(engine.Text)
		columns[1].Reset(engine.Int64)
	}
	return nil
}

package icewrite

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetype"
)

const (
	// keyMemory is about the most in which a commit holds keys.
	keyMemory = 64 << 20
	// keyOverhead is about what a key takes in a map, beyond its entry in a note.
	keyOverhead = 64
	// oldOrder is that of the rows which the table has.
	oldOrder = -1
)

// join takes the run's keys, and then the table's. If the run's do not fit in memory, both are parted by their hashes
// into buckets that wait on disk.
type join struct {
	merge  *merge
	latest map[string]holder
	// ranks has those of all keys in order, unless there are buckets.
	ranks       []uint64
	least, most uint64

	buckets uint64
	seed    maphash.Seed
	groups  files.Groups
	batch   *engine.Batch
}

// holder is the last row so far that has a key.
type holder struct {
	order int64
	spot
}

func newJoin(m *merge) *join {
	j := &join{merge: m, latest: map[string]holder{}, least: math.MaxUint64, seed: maphash.MakeSeed()}
	var size int64
	for _, r := range m.c.receipts {
		size += r.KeyBytes + r.KeyCount*keyOverhead
	}
	j.buckets = uint64(size/keyMemory + 1)
	j.batch = engine.BatchOf([]engine.Column{
		{Kind: engine.Bytes}, {Kind: engine.Int64}, {Kind: engine.Int64}, {Kind: engine.Int64},
	})
	return j
}

func (j *join) addOwn(ctx context.Context) error {
	m := j.merge
	truncation := m.c.truncation()
	for i, r := range m.c.receipts {
		err := r.eachKey(ctx, m.c.place, func(e keyEntry) error {
			if e.file != noFile {
				e.file += m.starts[i]
			}
			if e.order < truncation {
				j.kill(e.spot)
				return nil
			}
			j.least = min(j.least, e.rank)
			j.most = max(j.most, e.rank)
			if j.buckets == 1 {
				j.ranks = append(j.ranks, e.rank)
			}
			return j.add(e)
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	slices.Sort(j.ranks)
	return nil
}

func (j *join) kill(s spot) {
	if s.file != noFile {
		j.merge.files[s.file].kill(s.row)
	}
}

// mayHave holds the keys against a file's bounds for the key's first column.
func (j *join) mayHave(first iceberg.NestedField, file iceberg.DataFile) bool {
	least, most := uint64(0), uint64(math.MaxUint64)
	if rank, known := rankOfBound(first.Type, file.LowerBoundValues()[first.ID]); known {
		least = rank
	}
	if rank, known := rankOfBound(first.Type, file.UpperBoundValues()[first.ID]); known {
		most = rank
	}
	if j.buckets > 1 {
		return j.least <= most && j.most >= least
	}
	at, _ := slices.BinarySearch(j.ranks, least)
	return at < len(j.ranks) && j.ranks[at] <= most
}

func rankOfBound(t iceberg.Type, bound []byte) (uint64, bool) {
	c := engine.Column{Kind: icetype.Kind(t)}
	// Java orders UUIDs by signed halves, and the bytes of a decimal do not sort as it does.
	_, isUUID := t.(iceberg.UUIDType)
	if isUUID || c.Kind == engine.Decimal || len(bound) == 0 || icetype.Append(&c, t, bound) != nil {
		return 0, false
	}
	return rankOf(&c, 0), true
}

func (j *join) add(e keyEntry) error {
	if j.buckets == 1 {
		j.meet(e.key, holder{e.order, e.spot})
		return nil
	}
	row := j.batch.Columns
	for i := range row {
		row[i].Reset(row[i].Kind)
	}
	row[0].AppendBytes(e.key)
	row[1].AppendInt(e.order)
	row[2].AppendInt(int64(e.file))
	row[3].AppendInt(e.row)
	var bucket [8]byte
	binary.BigEndian.PutUint64(bucket[:], maphash.Bytes(j.seed, e.key)%j.buckets)
	j.groups.Add(bucket[:], j.batch, 0)
	return j.groups.Spill()
}

// meet kills the earlier of a row and the one that has held its key so far.
func (j *join) meet(key []byte, row holder) {
	held, isHeld := j.latest[string(key)]
	switch {
	case !isHeld && row.order == oldOrder:
	case isHeld && row.order < held.order:
		j.kill(row.spot)
	default:
		if isHeld {
			j.kill(held.spot)
		}
		j.latest[string(key)] = row
	}
}

func (j *join) finish(ctx context.Context) error {
	var current string
	return j.groups.Drain(func(bucket string, b *engine.Batch) error {
		if bucket != current {
			current = bucket
			clear(j.latest)
		}
		c := b.Columns
		for row := range b.Rows() {
			j.meet(c[0].BytesAt(row), holder{c[1].Ints[row], spot{int(c[2].Ints[row]), c[3].Ints[row]}})
		}
		return ctx.Err()
	})
}

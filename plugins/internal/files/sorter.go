package files

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/dray-sync/dray/engine"
)

const (
	// sorterMemory is how many bytes of rows wait in memory, and sorterDisk in a temporary file.
	sorterMemory = 8 << 20
	sorterDisk   = 2 << 30
	// maxWaitingFolders and maxSegments bound the sorter's own bookkeeping.
	maxWaitingFolders = 20_000
	maxSegments       = 1 << 20
	sortedBatch       = 256 << 10
)

// sorter gathers rows by partition, so that each gets one file however the rows
// are mixed, and only one file is open at a time.
type sorter struct {
	partitioner
	attempt *engine.Attempt
	// kept describes the columns that go into the files, and places finds them in a batch.
	kept   engine.Schema
	places []int
	// keyed says that the rows come with their keys in the source, which a dirty one needs.
	keyed bool

	waiting  map[string]*waitingRows
	folder   []byte
	inMemory int

	spill    *os.File
	spilled  int64
	segments int
}

type waitingRows struct {
	segments []Range
	latest   []byte
}

func newSorter(env *engine.Env, attempt *engine.Attempt, keys []PartitionKey) *sorter {
	schema := attempt.Target.Schema
	s := &sorter{partitioner: newPartitioner(env, schema, keys), attempt: attempt, waiting: map[string]*waitingRows{}}
	for i, field := range schema {
		if !(Routing{PartitionBy: keys}).IsKey(i) {
			s.kept, s.places = append(s.kept, field), append(s.places, i)
		}
	}
	return s
}

func (s *sorter) add(parent string, b *engine.Batch) error {
	s.keyed = b.Keys.Len() > 0
	for row := range b.Rows() {
		var dirty *engine.DirtyRow
		if s.folder, dirty = s.appendFolder(append(s.folder[:0], parent...), b, row); dirty != nil {
			if err := s.attempt.Reject(*dirty); err != nil {
				return err
			}
			continue
		}
		s.hold(s.folder, b, row)
	}
	return s.spillIfFull()
}

func (s *sorter) hold(folder []byte, b *engine.Batch, row int) {
	w := s.waiting[string(folder)]
	if w == nil {
		w = &waitingRows{}
		s.waiting[string(folder)] = w
	}
	s.inMemory -= len(w.latest)
	for _, place := range s.places {
		w.latest = appendValue(w.latest, &b.Columns[place], row)
	}
	if s.keyed {
		w.latest = appendValue(w.latest, &b.Keys, row)
	}
	s.inMemory += len(w.latest)
}

func (s *sorter) spillIfFull() error {
	if s.inMemory < sorterMemory {
		return nil
	}
	if err := s.spillAll(); err != nil {
		return fmt.Errorf("set rows aside for partitionBy (TMPDIR says where): %w", err)
	}
	return nil
}

func (s *sorter) full() bool {
	return s.spilled > sorterDisk || s.segments > maxSegments || len(s.waiting) > maxWaitingFolders
}

func (s *sorter) spillAll() (err error) {
	if s.spill == nil {
		if s.spill, err = os.CreateTemp("", "dray-partitions-"); err != nil {
			return err
		}
		_ = os.Remove(s.spill.Name()) // Where an open file can be removed, not even a kill leaves it.
	}
	for _, w := range s.waiting {
		if len(w.latest) == 0 {
			continue
		}
		if _, err := s.spill.WriteAt(w.latest, s.spilled); err != nil {
			return err
		}
		w.segments = append(w.segments, Range{From: s.spilled, To: s.spilled + int64(len(w.latest))})
		s.spilled, s.segments, w.latest = s.spilled+int64(len(w.latest)), s.segments+1, nil
	}
	s.inMemory = 0
	return nil
}

// drain hands over all rows, folder by folder and in their order.
func (s *sorter) drain(write func(folder string, b *engine.Batch) error) error {
	columns := make([]engine.Column, len(s.kept))
	var keys engine.Column
	replay := func(folder string, rows []byte) error {
		for len(rows) > 0 {
			for i := range columns {
				columns[i].Reset(s.kept[i].Kind)
			}
			keys.Reset(engine.Text)
			for until := max(len(rows)-sortedBatch, 0); len(rows) > until; {
				for i := range columns {
					rows = takeValue(&columns[i], rows)
				}
				if s.keyed {
					rows = takeValue(&keys, rows)
				}
			}
			b := engine.BatchOf(columns)
			b.Keys = keys
			if err := write(folder, b); err != nil {
				return err
			}
		}
		return nil
	}
	var buffer []byte
	for _, folder := range slices.Sorted(maps.Keys(s.waiting)) {
		for _, segment := range s.waiting[folder].segments {
			size := int(segment.To - segment.From)
			buffer = slices.Grow(buffer[:0], size)[:size]
			if _, err := s.spill.ReadAt(buffer, segment.From); err != nil {
				return err
			}
			if err := replay(folder, buffer); err != nil {
				return err
			}
		}
		if err := replay(folder, s.waiting[folder].latest); err != nil {
			return err
		}
		delete(s.waiting, folder)
	}
	s.inMemory, s.spilled, s.segments = 0, 0, 0
	return nil
}

func (s *sorter) close() {
	if s.spill != nil {
		_ = s.spill.Close()
		_ = os.Remove(s.spill.Name())
	}
}

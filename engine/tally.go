package engine

import (
	"slices"
	"sync"
	"time"
)

// Progress is a task's state while it runs. Written stays zero until it commits.
type Progress struct {
	Counts
	// WaitForReader and WaitForWriter tell which side holds the task back.
	WaitForReader, WaitForWriter time.Duration
}

// tally is what a task's two sides both write to.
type tally struct {
	mu         sync.Mutex
	state      Progress
	dirty      []DirtyRow
	dirtyBytes int
	failure    error
}

func (t *tally) update(change func(*Progress)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.state)
}

func (t *tally) progress() Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

func (t *tally) dirtyRows() []DirtyRow {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.dirty)
}

func (t *tally) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure == nil {
		t.failure = err
	}
}

// addDirty returns the new count of dirty rows.
func (t *tally) addDirty(row DirtyRow, read int64) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state.Read += read
	t.state.Dirty++
	for _, v := range row.Values {
		if v != nil {
			t.state.DirtyBytes += int64(len(*v))
		}
	}
	if len(t.dirty) < maxDirtyRowsPerTask && t.dirtyBytes < maxDirtyBytesPerTask {
		kept, size := row.shortened()
		t.dirty = append(t.dirty, kept)
		t.dirtyBytes += size
	}
	return t.state.Dirty
}

package enginetest

import (
	"bytes"
	"context"
	"sync"

	"github.com/dray-sync/dray/engine"
)

// wholeRun stands for the run among the indexes of its tasks.
const wholeRun = -1

// fences keeps in memory what JetStream keeps for a real run.
type fences struct {
	mu     sync.Mutex
	owners map[int]int
	notes  map[noteKey][]byte
}

type noteKey struct {
	task int
	key  string
}

func newFences() *fences { return &fences{owners: map[int]int{}, notes: map[noteKey][]byte{}} }

func (f *fences) take(task int) *fence {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.owners[task]++
	return &fence{all: f, task: task, number: f.owners[task]}
}

func (f *fences) owner(task int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.owners[task]
}

type fence struct {
	all          *fences
	task, number int
}

func (f *fence) owned(work func()) error {
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	if f.all.owners[f.task] != f.number {
		return engine.ErrFenced
	}
	work()
	return nil
}

func (f *fence) Check(context.Context) error { return f.owned(func() {}) }

func (f *fence) Remember(_ context.Context, key string, note []byte) error {
	return f.owned(func() {
		if f.all.notes[noteKey{f.task, key}] = bytes.Clone(note); len(note) == 0 {
			delete(f.all.notes, noteKey{f.task, key})
		}
	})
}

func (f *fence) Recall(_ context.Context, key string) (note []byte, err error) {
	err = f.owned(func() { note = f.all.notes[noteKey{f.task, key}] })
	return note, err
}

// Lock has nothing to wait for: a Driver knows of one run only.
func (f *fence) Lock(ctx context.Context, _ string) (func(), error) { return func() {}, f.Check(ctx) }

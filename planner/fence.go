package planner

import (
	"context"
	"errors"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// runFence is an [engine.RunFence] that keeps its notes in blobs.
type runFence struct{ *run }

func fenced(err error) error {
	if errors.Is(err, messages.ErrLost) {
		return engine.ErrFenced
	}
	return err
}

func (f runFence) Check(ctx context.Context) error {
	_, err := f.claim.Read(ctx)
	if load, ok := f.strategy.(loading); ok && err == nil && f.record.Ending == "" && !f.record.State.Final() {
		_, err = load.ownEntry(ctx)
	}
	return fenced(err)
}

func (f runFence) Remember(ctx context.Context, key string, note []byte) error {
	var blob messages.Blob
	if len(note) > 0 {
		var err error
		if blob, err = messages.PutBlob(ctx, f.bus, f.record.ID, note); err != nil {
			return err
		}
	}
	f.mu.Lock()
	if f.record.Notes == nil {
		f.record.Notes = map[string]messages.Blob{}
	}
	if f.record.Notes[key] = blob; len(note) == 0 {
		delete(f.record.Notes, key)
	}
	f.mu.Unlock()
	return fenced(f.save(ctx))
}

// Recall reads the stored record: a note whose Remember failed does not count.
func (f runFence) Recall(ctx context.Context, key string) ([]byte, error) {
	stored, err := f.claim.Read(ctx)
	blob, found := stored.Notes[key]
	if err != nil || !found {
		return nil, fenced(err)
	}
	return messages.GetBlob[[]byte](ctx, f.bus, blob)
}

func (f runFence) Lock(ctx context.Context, target string) (func(), error) {
	return f.config.Lock(ctx, target)
}

// claimFence asks only whether the planner still leads the run.
type claimFence struct{ runFence }

func (f claimFence) Check(ctx context.Context) error {
	_, err := f.claim.Read(ctx)
	return fenced(err)
}

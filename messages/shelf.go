package messages

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/dray-sync/dray/internal/durable"
)

// Shelf keeps the little that outlives a run. Keys are letters, digits, - and
// dots. An empty value is one that is not there.
type Shelf interface {
	Get(ctx context.Context, key string) (string, error)
	// Change replaces a value in one step. change may be called again.
	Change(ctx context.Context, key string, change func(old string) string) error
}

// Shelf is the fleet's.
func (b *Bus) Shelf() Shelf { return busShelf{b.state} }

type busShelf struct{ state bucket }

func (s busShelf) Get(ctx context.Context, key string) (string, error) {
	value, _, err := loadOrZero[string](ctx, s.state, "shelf."+key)
	return value, err
}

func (s busShelf) Change(ctx context.Context, key string, change func(string) string) error {
	for {
		old, revision, err := loadOrZero[string](ctx, s.state, "shelf."+key)
		if err != nil {
			return err
		}
		value := change(old)
		switch data, _ := encode(value); value { // Strings always encode.
		case old:
			return nil
		case "":
			err = s.state.remove(ctx, "shelf."+key, revision)
		default:
			_, err = s.state.swap(ctx, "shelf."+key, data, revision)
		}
		if !errors.Is(err, errConflict) {
			return err
		}
	}
}

// FolderShelf is the [Shelf] of embedded runs, which share no NATS: a folder with a file for each key.
type FolderShelf string

func (dir FolderShelf) Get(_ context.Context, key string) (string, error) {
	data, err := os.ReadFile(filepath.Join(string(dir), key))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return decode[string](data)
}

func (dir FolderShelf) Change(ctx context.Context, key string, change func(string) string) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(string(dir), ".lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	old, err := dir.Get(ctx, key)
	if err != nil {
		return err
	}
	path, value := filepath.Join(string(dir), key), change(old)
	switch value {
	case old:
		return nil
	case "":
		return cmp.Or(os.Remove(path), durable.SyncFolder(string(dir)))
	}
	data, _ := encode(value) // Strings always encode.
	draft, err := os.OpenFile(filepath.Join(string(dir), ".draft"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return cmp.Or(os.Rename(draft.Name(), path), durable.SyncFolder(string(dir)))
}

package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// shrinking loses a folder once its parent has been listed.
type shrinking struct {
	storage.Local
	folder string
}

func (s shrinking) List(ctx context.Context, dir string) ([]storage.Info, error) {
	entries, err := s.Local.List(ctx, dir)
	return entries, errors.Join(err, os.RemoveAll(s.folder))
}

// With successOnNoFile, a missing path gives no rows, and an overwrite then empties the target.
func TestAFolderThatVanishesIsNotAMissingPath(t *testing.T) {
	root := t.TempDir()
	store := shrinking{folder: filepath.Join(root, "dt=1")}
	if err := os.Mkdir(store.folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, _, err := find(t.Context(), store, root); err == nil || errors.Is(err, fs.ErrNotExist) || engine.IsPermanent(err) {
		t.Errorf("got %v, want an error that is worth another try", err)
	}
}

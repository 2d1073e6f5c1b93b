// Package durable makes changes to local folders outlast a power cut.
package durable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// SyncFolder stores a folder's renames and removals, where the system has a way to.
func SyncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// ReplaceFile leaves the old file unless the new one is whole.
func ReplaceFile(location string, mode os.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(location); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name one", location)
	}
	draft, err := os.CreateTemp(filepath.Dir(location), ".dray-draft-")
	if err != nil {
		return fmt.Errorf("write %s: %w", location, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), location); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(location))
}

// Package durable makes changes to local folders outlast a power cut.
package durable

import (
	"errors"
	"os"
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

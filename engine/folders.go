package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Folders are the local folders that an operator lets jobs reach. Nil allows all.
type Folders []string

// Hold reports whether an absolute path, which need not exist, leads into one of the folders.
func (f Folders) Hold(path string) bool {
	if f == nil {
		return true
	}
	path, ok := followLinks(filepath.Clean(path))
	return ok && slices.ContainsFunc(f, func(folder string) bool {
		folder, ok := followLinks(filepath.Clean(folder))
		below, err := filepath.Rel(folder, path)
		return ok && err == nil && filepath.IsLocal(below)
	})
}

// Check is Hold, as a permanent error.
func (f Folders) Check(path string) error {
	if f.Hold(path) {
		return nil
	}
	return Permanent(fmt.Errorf("%s is outside the folders that jobs may use here (%s): move it, or ask the operator to add to DRAY_LOCAL_DIRS",
		path, strings.Join(f, ", ")))
}

// followLinks resolves as much of a path as exists. It fails on a broken link,
// through which a file could be created anywhere.
func followLinks(path string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return resolved, err == nil
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return "", false
	}
	parent, ok := followLinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), ok
}

// Package storage is where files live. Formats know only these interfaces, so
// each format works on each storage.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/dray-sync/dray/engine"
)

// Store is a session with one file system. Paths are absolute. A path that does
// not exist gives an error that is fs.ErrNotExist.
type Store interface {
	// Name is the path as people and locks know it, such as hdfs://edge/in/a.
	Name(path string) string
	Join(dir, name string) string
	Stat(ctx context.Context, path string) (Info, error)
	// List returns a folder's entries, sorted by path.
	List(ctx context.Context, dir string) ([]Info, error)
	Open(ctx context.Context, path string) (File, error)
	// Remove deletes one file, if it exists.
	Remove(ctx context.Context, path string) error

	// MakeStaging creates a hidden folder for Stage, and its parents.
	MakeStaging(ctx context.Context, staging string) error
	// Stage starts a file that stays out of sight until it is published as final.
	// The draft's path is new, and in a staging folder.
	Stage(ctx context.Context, file Staged) (Draft, error)
	// Publish gives a finished draft its final path. It fails with
	// fs.ErrNotExist if the draft is gone, as it is once published.
	Publish(ctx context.Context, file Staged) error
	// DropStaging removes a staging folder and the drafts that are left in it.
	DropStaging(ctx context.Context, staging string) error
	// Sync makes the changes to a folder outlast a power cut.
	Sync(ctx context.Context, dir string) error

	Close()
}

// TargetChecker is a [Store] that cannot write to some folders.
type TargetChecker interface {
	CheckTarget(ctx context.Context, dir string) error
}

// Info describes a file or folder.
type Info struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Modified is in Unix nanoseconds.
	Modified int64 `json:"modified"`
	Dir      bool  `json:"-"`
	// Base is the last element of Path.
	Base string `json:"-"`
	// Folder is the part of a source's tree that the file lies in, with slashes.
	Folder string `json:"folder,omitempty"`
}

// File is an open file, for one goroutine at a time. ReadAt does not move the
// place from which Read goes on.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Draft is a file being staged. Call Finish, or Abort, which may follow it.
type Draft interface {
	io.Writer
	// Finish makes the bytes durable. verified tells that the store has held them
	// against a checksum.
	Finish() (verified bool, err error)
	Abort()
}

// Staged names a draft, and the file that it is to become.
type Staged struct {
	// Draft is the staging folder joined with the draft's name.
	Draft string `json:"draft"`
	Final string `json:"final"`
}

// Lasting marks the errors that another attempt would meet again.
func Lasting(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrExist) {
		return engine.Permanent(err)
	}
	return err
}

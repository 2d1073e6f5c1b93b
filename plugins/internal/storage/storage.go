// Package storage is where files live. Formats know only these interfaces, so
// each format works on each storage.
package storage

import (
	"context"
	"io"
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
	// name is new in the staging folder.
	Stage(ctx context.Context, staging, name, final string) (Draft, error)
	// Publish gives a finished draft its final path. It fails with
	// fs.ErrNotExist if the draft is gone, as it is once published.
	Publish(ctx context.Context, file Staged) error
	// DropStaging removes a staging folder and the drafts that are left in it.
	DropStaging(ctx context.Context, staging string) error
	// Sync makes the changes to a folder outlast a power cut.
	Sync(ctx context.Context, dir string) error

	Close()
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
}

// File is an open file, for one goroutine at a time. ReadAt does not move the
// place from which Read goes on.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Draft is a file being staged. Call Finish or Abort.
type Draft interface {
	io.Writer
	// Finish makes the bytes durable.
	Finish() (Staged, error)
	Abort()
}

// Staged is a finished draft.
type Staged struct {
	// Draft is the store's own name for it.
	Draft string `json:"draft"`
	Final string `json:"final"`
}

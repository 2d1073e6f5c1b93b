package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/durable"
)

// Local is this machine's file system, or the part of it that Folders allows.
type Local struct{ Folders engine.Folders }

// LocalFor is what a job may reach.
func LocalFor(env *engine.Env) Local { return Local{env.Folders} }

var _ Store = Local{}

func (Local) Name(path string) string      { return path }
func (Local) Join(dir, name string) string { return filepath.Join(dir, name) }
func (Local) Close()                       {}

func (l Local) Stat(_ context.Context, path string) (Info, error) {
	if err := l.Folders.Check(path); err != nil {
		return Info{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, Lasting(err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Info{}, engine.Permanent(fmt.Errorf("%s is a pipe or a device, which a task could not read again: save it to a file", path))
	}
	return infoOf(path, info), nil
}

func infoOf(path string, info fs.FileInfo) Info {
	return Info{Path: path, Base: info.Name(), Size: info.Size(), Modified: info.ModTime().UnixNano(), Dir: info.IsDir()}
}

// List follows links. One that leads nowhere is listed as a file.
func (l Local) List(_ context.Context, dir string) ([]Info, error) {
	if err := l.Folders.Check(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, Lasting(err)
	}
	var infos []Info
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			info, err = os.Lstat(path)
		}
		if err == nil {
			infos = append(infos, infoOf(path, info))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, Lasting(err)
		}
	}
	return infos, nil
}

func (l Local) Open(_ context.Context, path string) (File, error) {
	if err := l.Folders.Check(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, Lasting(err)
	}
	return file, nil
}

func (l Local) Remove(_ context.Context, path string) error {
	if err := l.Folders.Check(path); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return Lasting(err)
	}
	return nil
}

func (l Local) MakeStaging(_ context.Context, staging string) error {
	if err := l.Folders.Check(staging); err != nil {
		return err
	}
	return Lasting(os.MkdirAll(staging, 0o777))
}

func (l Local) DropStaging(_ context.Context, staging string) error {
	if err := l.Folders.Check(staging); err != nil {
		return err
	}
	return Lasting(os.RemoveAll(staging))
}

func (l Local) Stage(_ context.Context, staged Staged) (Draft, error) {
	if err := l.Folders.Check(staged.Draft); err != nil {
		return nil, err
	}
	file, err := os.Create(staged.Draft)
	if err != nil {
		return nil, Lasting(err)
	}
	return &localDraft{file: file}, nil
}

func (l Local) Publish(_ context.Context, file Staged) error {
	if err := l.Folders.Check(file.Final); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file.Final), 0o777); err != nil {
		return Lasting(err)
	}
	return Lasting(os.Rename(file.Draft, file.Final))
}

func (Local) Sync(_ context.Context, dir string) error { return durable.SyncFolder(dir) }

const (
	writebackBytes = 2 << 20
	// cachedBytes is how much of a draft's end stays in the system's cache. A large file would otherwise push out what
	// other programs keep there, and using the same pages again is cheaper than finding new ones.
	cachedBytes = 4 << 20
)

type localDraft struct {
	file             *os.File
	written, started int64
}

func (d *localDraft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	if d.written += int64(n); d.written-d.started >= writebackBytes {
		startWriteback(d.file, d.started, d.written-d.started)
		d.started = d.written
		if d.written > cachedBytes {
			uncache(d.file, d.written-cachedBytes)
		}
	}
	return n, err
}

func (d *localDraft) Finish() (bool, error) { return false, errors.Join(d.file.Sync(), d.file.Close()) }

func (d *localDraft) Abort() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name()) // It goes with the staging folder at the latest.
}

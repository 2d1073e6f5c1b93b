package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/dray-sync/dray/engine"
)

// Local is this machine's file system.
type Local struct{}

var _ Store = Local{}

func (Local) Name(path string) string      { return path }
func (Local) Join(dir, name string) string { return filepath.Join(dir, name) }
func (Local) Close()                       {}

func (Local) Stat(_ context.Context, path string) (Info, error) {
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
func (Local) List(_ context.Context, dir string) ([]Info, error) {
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

func (Local) Open(_ context.Context, path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Lasting(err)
	}
	return file, nil
}

func (Local) Remove(_ context.Context, path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return Lasting(err)
	}
	return nil
}

func (Local) MakeStaging(_ context.Context, staging string) error {
	return Lasting(os.MkdirAll(staging, 0o777))
}

func (Local) DropStaging(_ context.Context, staging string) error {
	return Lasting(os.RemoveAll(staging))
}

func (Local) Stage(_ context.Context, staged Staged) (Draft, error) {
	file, err := os.Create(staged.Draft)
	if err != nil {
		return nil, Lasting(err)
	}
	return localDraft{file}, nil
}

func (Local) Publish(_ context.Context, file Staged) error {
	if err := os.MkdirAll(filepath.Dir(file.Final), 0o777); err != nil {
		return Lasting(err)
	}
	return Lasting(os.Rename(file.Draft, file.Final))
}

func (Local) Sync(_ context.Context, dir string) error {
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

type localDraft struct{ file *os.File }

func (d localDraft) Write(p []byte) (int, error) { return d.file.Write(p) }
func (d localDraft) Finish() (bool, error)       { return false, errors.Join(d.file.Sync(), d.file.Close()) }

func (d localDraft) Abort() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name()) // It goes with the staging folder at the latest.
}

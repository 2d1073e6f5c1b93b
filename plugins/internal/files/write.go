package files

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// Encoder writes one format.
type Encoder interface {
	// NewFile starts a file of rows with this schema.
	NewFile(env *engine.Env, schema engine.Schema, w io.Writer, reject func(engine.DirtyRow) error) (RowWriter, error)
}

// RowWriter fills one file. One that is dropped without Close must leak nothing.
type RowWriter interface {
	Write(b *engine.Batch) error
	// Close writes the rest, and leaves the underlying writer open.
	Close() error
}

// Mode says what becomes of the files of earlier runs.
type Mode string

// The modes, as job files name them.
const (
	Append      Mode = "append"
	Truncate    Mode = "truncate"
	NonConflict Mode = "nonConflict"
)

// Writing is a format on a storage. It is all of an [engine.Writer] but Plan,
// and an [engine.Committer].
type Writing struct {
	// Connect also returns the target folder.
	Connect func(ctx context.Context, env *engine.Env) (store storage.Store, dir string, err error)
	Encoder Encoder
	Mode    Mode
	// Files are named Prefix__<uuid>Suffix.
	Prefix, Suffix string
	// KeepEmpty gives a file even to a task that has no rows.
	KeepEmpty bool
}

var _ engine.Committer = (*Writing)(nil)

// CheckName refuses a fileName that would lead out of the folder.
func CheckName(name string) error {
	if strings.ContainsAny(name, "/\\\x00") || strings.TrimSpace(name) == "" || strings.HasPrefix(name, storage.OwnPrefix) {
		return engine.BadKey("fileName", "%q is not a plain name: put the folder in path", name)
	}
	return nil
}

// CheckFolder is the part of Plan that all file writers share.
func (w *Writing) CheckFolder(ctx context.Context, store storage.Store, dir string) error {
	info, err := store.Stat(ctx, dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return &engine.KeyError{Key: "path", Err: err}
	case !info.Dir:
		return engine.BadKey("path", "%s is a file: name a folder", store.Name(dir))
	case w.Mode != NonConflict:
		return nil
	}
	_, err = w.replaced(ctx, store, dir)
	return err
}

// replaced lists the files in dir that a commit removes.
func (w *Writing) replaced(ctx context.Context, store storage.Store, dir string) ([]string, error) {
	if w.Mode == Append {
		return nil, nil
	}
	entries, err := store.List(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var old []string
	for _, entry := range entries {
		if !entry.Dir && (entry.Base == w.Prefix || strings.HasPrefix(entry.Base, w.Prefix+"__")) {
			old = append(old, entry.Path)
		}
	}
	if w.Mode == NonConflict && len(old) > 0 {
		return nil, engine.BadKey("writeMode", "is nonConflict, and %s exists: remove it, or use truncate or append", store.Name(old[0]))
	}
	return old, nil
}

// Staging is the hidden folder in which a run stages its files.
func Staging(store storage.Store, dir, run string) string {
	return store.Join(dir, storage.OwnPrefix+run)
}

// fileName has the shape of DataX's names, and sorts a run's files in task order.
func (w *Writing) fileName(run string, task, file int) string {
	id := sha256.Sum256([]byte(run))
	return fmt.Sprintf("%s__%x_%x_%x_%x_%06d%06d%s", w.Prefix, id[:4], id[4:6], id[6:8], id[8:10], task, file, w.Suffix)
}

// Open starts an attempt, which stages its files under names of its own.
func (w *Writing) Open(ctx context.Context, env *engine.Env, attempt *engine.Attempt) (engine.Sink, error) {
	store, dir, err := w.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	return &sink{Writing: w, env: env, attempt: attempt, store: store, dir: dir}, nil
}

type sink struct {
	*Writing
	env     *engine.Env
	attempt *engine.Attempt
	store   storage.Store
	dir     string

	draft  storage.Draft
	rows   RowWriter
	staged []storage.Staged
}

func (s *sink) start(ctx context.Context) (err error) {
	a := s.attempt
	final := s.store.Join(s.dir, s.fileName(a.Run, a.Task, 0))
	s.draft, err = s.store.Stage(ctx, Staging(s.store, s.dir, a.Run), fmt.Sprintf("%d-%d", a.Task, a.Number), final)
	if err == nil {
		s.rows, err = s.Encoder.NewFile(s.env, a.Target.Schema, s.draft, a.Reject)
	}
	return err
}

func (s *sink) Write(ctx context.Context, b *engine.Batch) error {
	if s.rows == nil {
		if err := s.start(ctx); err != nil {
			return err
		}
	}
	return s.rows.Write(b)
}

func (s *sink) Flush(ctx context.Context) error {
	if s.rows == nil && s.KeepEmpty {
		if err := s.start(ctx); err != nil {
			return err
		}
	}
	if s.rows == nil {
		return nil
	}
	return s.rows.Close()
}

func (s *sink) Commit(context.Context, engine.Counts) (json.RawMessage, error) {
	if s.draft != nil {
		staged, err := s.draft.Finish()
		if err != nil {
			return nil, err
		}
		s.staged, s.draft = append(s.staged, staged), nil
	}
	return json.Marshal(s.staged)
}

func (s *sink) Close() {
	if s.draft != nil {
		s.draft.Abort()
	}
	s.store.Close()
}

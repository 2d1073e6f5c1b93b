package stream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

const joinedKey = "joined"

// staging gives each task a hidden file, and Commit joins them into the one.
func (w *writer) staging(ctx context.Context) *files.Writing {
	return &files.Writing{
		Connect: func(_ context.Context, env *engine.Env) (storage.Store, string, error) {
			return storage.LocalFor(env), env.Abs(w.Path), nil
		},
		Encoder: fileEncoder{w, func(rows int64) { w.pause(ctx, rows) }}, Mode: files.Append, Prefix: w.FileName,
	}
}

type fileEncoder struct {
	*writer
	beforeRow func(rows int64)
}

func (e fileEncoder) NewFile(env *engine.Env, _ engine.Schema, w io.Writer, _ func(engine.DirtyRow) error) (files.RowWriter, error) {
	return &lines{delimiter: e.FieldDelimiter, formats: env.Formats, w: w, beforeRow: e.beforeRow}, nil
}

func (w *writer) Prepare(ctx context.Context, env *engine.Env, run *engine.Run) error {
	if !w.toFile() {
		return nil
	}
	return w.staging(ctx).Prepare(ctx, env, run)
}

func (w *writer) Commit(ctx context.Context, env *engine.Env, run *engine.Run) error {
	if !w.toFile() {
		return nil
	}
	store, dir := storage.LocalFor(env), env.Abs(w.Path)
	staging := files.Staging(store, dir, run.ID)
	note, err := run.Fence.Recall(ctx, joinedKey)
	if err == nil && note == nil {
		if note, err = w.join(ctx, run, dir); err == nil {
			err = run.Fence.Remember(ctx, joinedKey, note)
		}
	}
	var joined storage.Staged
	if err == nil {
		err = json.Unmarshal(note, &joined)
	}
	if err != nil {
		return err
	}
	// A draft that is gone was published by an earlier planner.
	if err := store.Publish(ctx, joined); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(store.DropStaging(ctx, staging), store.Sync(ctx, dir))
}

// join stages the tasks' files as one, and returns it as JSON.
func (w *writer) join(ctx context.Context, run *engine.Run, dir string) ([]byte, error) {
	store := storage.Local{}
	joined := storage.Staged{
		Draft: filepath.Join(files.Staging(store, dir, run.ID), "joined-"+rand.Text()), Final: filepath.Join(dir, w.FileName),
	}
	draft, err := store.Stage(ctx, joined)
	if err != nil {
		return nil, err
	}
	parts, err := w.staging(ctx).Staged(store, dir, run)
	for _, part := range parts {
		err = errors.Join(err, appendFile(draft, part.Draft))
	}
	if err == nil {
		_, err = draft.Finish()
	}
	if err != nil {
		draft.Abort()
		return nil, err
	}
	return json.Marshal(joined)
}

func appendFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// Settle counts printed rows as staying.
func (w *writer) Settle(ctx context.Context, env *engine.Env, run *engine.Run) (map[int]engine.Counts, error) {
	if !w.toFile() {
		return run.DoneCounts(), nil
	}
	// The joined draft goes with the rest, and a resumed run must not take it for published.
	if err := run.Fence.Remember(ctx, joinedKey, nil); err != nil {
		return nil, err
	}
	return w.staging(ctx).Settle(ctx, env, run)
}

func (w *writer) Release(ctx context.Context, env *engine.Env, run *engine.Run) error {
	if !w.toFile() {
		return nil
	}
	return w.staging(ctx).Release(ctx, env, run)
}

package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

const manifestKey = "manifest"

// partitionLevels ends the path of a partition. A commit locks the whole table,
// since another run may reach the same folder from further up.
var partitionLevels = regexp.MustCompile(`([/\\][^/\\=]+=[^/\\]*)+$`)

// manifest is all that a commit does. Once it is stored, whoever leads the run
// carries it out, so that a successor never deletes what came later.
type manifest struct {
	Publish []storage.Staged `json:"publish"`
	Remove  []string         `json:"remove"`
	Folders []string         `json:"folders"`
}

// folder is the target of one run.
type folder struct {
	*Writing
	store storage.Store
	dir   string
	run   *engine.Run
}

func (w *Writing) with(ctx context.Context, env *engine.Env, run *engine.Run, use func(folder) error) error {
	store, dir, err := w.Connect(ctx, env)
	if err != nil {
		return err
	}
	defer store.Close()
	return use(folder{Writing: w, store: store, dir: dir, run: run})
}

func (f folder) staging() string {
	if f.single {
		return Staging(f.store, piecesFolder(f.store, f.dir, f.run.ID), f.run.ID)
	}
	return Staging(f.store, f.dir, f.run.ID)
}

func (f folder) lock(ctx context.Context) (unlock func(), err error) {
	return f.run.Fence.Lock(ctx, partitionLevels.ReplaceAllString(f.store.Name(f.dir), ""))
}

// Prepare makes the staging folder. Tasks do not, so a stale one cannot bring it back.
func (w *Writing) Prepare(ctx context.Context, env *engine.Env, run *engine.Run) error {
	return w.with(ctx, env, run, func(f folder) error { return f.store.MakeStaging(ctx, f.staging()) })
}

// Commit publishes the new files before it removes the old, so a failure loses nothing.
func (w *Writing) Commit(ctx context.Context, env *engine.Env, run *engine.Run) error {
	return w.with(ctx, env, run, func(f folder) error {
		if w.single {
			return oneFile{f, env}.commit(ctx)
		}
		unlock, err := f.lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		m, err := f.recall(ctx)
		if m == nil && err == nil {
			m, err = f.decide(ctx)
		}
		if err != nil {
			return err
		}
		return f.carryOut(ctx, m)
	})
}

func (f folder) recall(ctx context.Context) (m *manifest, err error) {
	note, err := f.run.Fence.Recall(ctx, manifestKey)
	if err == nil && note != nil {
		err = json.Unmarshal(note, &m)
	}
	return m, err
}

func (f folder) decide(ctx context.Context) (*manifest, error) {
	staged, err := f.Staged(f.store, f.dir, f.run)
	if err != nil {
		return nil, err
	}
	m := &manifest{Publish: staged}
	if m.Folders, err = f.Folders(f.store, f.dir, f.run); err != nil {
		return nil, err
	}
	for _, dir := range m.Folders {
		old, err := f.replaced(ctx, f.store, dir)
		if err != nil {
			return nil, err
		}
		m.Remove = append(m.Remove, old...)
	}
	note, _ := json.Marshal(m) // Plain structs always encode.
	return m, f.run.Fence.Remember(ctx, manifestKey, note)
}

// publishOnce takes a draft that is gone for published, if its file is there.
func publishOnce(ctx context.Context, store storage.Store, file storage.Staged) error {
	err := store.Publish(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		if _, missing := store.Stat(ctx, file.Final); missing == nil {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("publish %s: %w", store.Name(file.Final), err)
	}
	return nil
}

func (f folder) carryOut(ctx context.Context, m *manifest) error {
	for _, file := range m.Publish {
		if err := publishOnce(ctx, f.store, file); err != nil {
			return err
		}
	}
	if err := f.sync(ctx, m); err != nil {
		return err
	}
	for _, path := range m.Remove {
		if err := f.store.Remove(ctx, path); err != nil {
			return fmt.Errorf("remove an old file: %w", err)
		}
	}
	if err := f.store.DropStaging(ctx, f.staging()); err != nil {
		return err
	}
	return f.sync(ctx, m)
}

func (f folder) sync(ctx context.Context, m *manifest) error {
	for _, dir := range m.Folders {
		if err := f.store.Sync(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

// Settle drops the staged files, unless some of the run's are published already.
func (w *Writing) Settle(ctx context.Context, env *engine.Env, run *engine.Run) (kept map[int]engine.Counts, err error) {
	err = w.with(ctx, env, run, func(f folder) error {
		if w.single {
			kept, err = oneFile{f, env}.settle(ctx)
			return err
		}
		m, err := f.recall(ctx)
		if m != nil {
			kept, err = f.published(ctx)
		}
		if err != nil {
			return err
		}
		if len(kept) > 0 {
			env.Warnf("the commit stopped midway: %s may hold old files beside new ones, and the rest of the new wait in %s",
				f.store.Name(f.dir), f.store.Name(f.staging()))
			return nil
		}
		if err := run.Fence.Remember(ctx, manifestKey, nil); err != nil {
			return err
		}
		return f.store.DropStaging(ctx, f.staging())
	})
	return kept, err
}

// published returns the tasks that have a file in sight.
func (f folder) published(ctx context.Context) (map[int]engine.Counts, error) {
	kept := map[int]engine.Counts{}
	for task, outcome := range f.run.Done {
		staged, err := f.stagedBy(f.store, f.dir, f.run, task)
		if err != nil {
			return nil, err
		}
		if len(staged) == 0 {
			continue
		}
		inSight, err := f.countInSight(ctx, []string{staged[0].Final})
		if err != nil {
			return nil, err
		}
		if inSight > 0 {
			kept[task] = outcome.Counts
		}
	}
	return kept, nil
}

// Release drops what a run that never committed may still have staged.
func (w *Writing) Release(ctx context.Context, env *engine.Env, run *engine.Run) error {
	if !run.Abandoned {
		return nil
	}
	return w.with(ctx, env, run, func(f folder) error {
		if w.single {
			return oneFile{f, env}.dropPieces(ctx)
		}
		return f.store.DropStaging(ctx, f.staging())
	})
}

package service

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

// Rename stores an edited job under a new name in place of the old one, of which revision must be the current.
// The new job has the old one's watermarks, and is enabled if that was. At no moment are both enabled.
func (s *Service) Rename(ctx context.Context, r Request, from string, revision int, to string) (*StoredJob, error) {
	old, err := s.Jobs().Get(ctx, from)
	if err == nil {
		err = s.vetRename(ctx, r, old, revision, to)
	}
	if err == nil {
		err = s.Jobs().Disable(ctx, from, true)
	}
	if err != nil {
		return nil, err
	}
	marks, err := s.storeInPlaceOf(ctx, r, from, to)
	if err != nil {
		return nil, errors.Join(err, s.Jobs().Disable(context.WithoutCancel(ctx), from, old.Disabled))
	}
	err = s.removeRenamed(ctx, from, marks)
	if err == nil {
		err = s.takeState(ctx, to, old)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is stored, but stays disabled until you enable it: %w", to, err)
	}
	return s.Job(ctx, to)
}

func (s *Service) vetRename(ctx context.Context, r Request, old messages.StoredJob, revision int, to string) error {
	if err := (scheduler.Replacing{Any: true, Revision: revision}).Check(old); err != nil {
		return err
	}
	if _, err := s.Jobs().Get(ctx, to); err == nil {
		return fmt.Errorf("%w %q", scheduler.ErrJobExists, to)
	} else if !errors.Is(err, scheduler.ErrNoJob) {
		return err
	}
	j, err := s.Loader.Load(AsDraft(r.Submission))
	if err != nil {
		return Refuse(BadJob, err)
	}
	if slices.ContainsFunc(j.Watches, func(w job.Watch) bool { return w.Existing }) {
		return Refuse(Conflict, errors.New("under a new name, a trigger with existing would run again for every file: "+
			"remove existing, or keep the name"))
	}
	if err := s.Jobs().CheckRemove(ctx, old); err != nil {
		return Refuse(Conflict, fmt.Errorf("a stream goes by its job's name, so it cannot be renamed: %w", err))
	}
	return nil
}

// storeInPlaceOf stores the new job disabled, once it has the watermarks, which it returns.
func (s *Service) storeInPlaceOf(ctx context.Context, r Request, from, to string) ([]planner.Watermark, error) {
	if err := s.requireIdle(ctx, from); err != nil {
		return nil, err
	}
	var marks []planner.Watermark
	err := s.WithWatermarks(ctx, from, func(old planner.Watermarks) (err error) {
		marks, err = old.CopyTo(ctx, to)
		return err
	})
	if err != nil {
		return nil, err
	}
	_, _, err = s.Store(ctx, r, to, scheduler.Replacing{Disabled: new(true)})
	// After any other failure the job may have been stored, and would then need its watermarks.
	if err != nil && KindOf(err) == BadJob {
		err = errors.Join(err, s.dropWatermarks(ctx, to))
	}
	return marks, err
}

func (s *Service) requireIdle(ctx context.Context, name string) error {
	stored, err := s.Jobs().Get(ctx, name)
	if err != nil {
		return err
	}
	listed, err := s.Jobs().Describe(ctx, stored)
	switch {
	case err != nil:
		return err
	case len(listed.Running) > 0:
		return Refuse(Conflict, fmt.Errorf("job %s is running, as %s: rename it when that has ended",
			name, strings.Join(listed.Running, ", ")))
	case listed.Waiting > 0:
		return Refuse(Conflict, fmt.Errorf("job %s has firings that wait, which would be lost: "+
			"let them run, or drop them with `dray jobs clear`", name))
	}
	return nil
}

// removeRenamed looks again, since even a disabled job can be triggered by hand.
func (s *Service) removeRenamed(ctx context.Context, name string, copied []planner.Watermark) error {
	if err := s.requireIdle(ctx, name); err != nil {
		return err
	}
	err := s.WithWatermarks(ctx, name, func(marks planner.Watermarks) error {
		now, err := marks.List(ctx)
		if err == nil && !reflect.DeepEqual(now, copied) {
			return Refuse(Conflict, fmt.Errorf("the watermarks of %s have moved since they were copied", name))
		}
		return err
	})
	if err == nil {
		err = s.Jobs().Remove(ctx, name)
	}
	if err != nil {
		return err
	}
	return s.dropWatermarks(ctx, name)
}

func (s *Service) dropWatermarks(ctx context.Context, name string) error {
	return s.WithWatermarks(ctx, name, func(marks planner.Watermarks) error {
		return marks.Set(ctx, planner.EveryShard, nil)
	})
}

// takeState gives a renamed job the state that it had, unless its edit has changed what the file says of that.
func (s *Service) takeState(ctx context.Context, name string, old messages.StoredJob) error {
	stored, err := s.Jobs().Get(ctx, name)
	if err != nil {
		return err
	}
	if stored.Rules.Disabled != old.Rules.Disabled {
		return s.Jobs().Disable(ctx, name, stored.Rules.Disabled)
	}
	return s.Jobs().Disable(ctx, name, old.Disabled)
}

package planner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dray-sync/dray/messages"
)

const (
	// jobsAtOnce bounds the jobs that are started at the same moment.
	jobsAtOnce = 16
	// activeSweep is how often a job with active firings is looked at, though their runs report their own end.
	activeSweep = 30 * time.Second
)

// scheduler fires the stored jobs of a planner's groups. Every planner has one, and
// they race for each firing, so none is late when another dies.
type scheduler struct {
	*Config
	jobs  Jobs
	woken chan struct{}
	slots chan struct{}
	work  sync.WaitGroup
	// watchers are by the key of their revision's text.
	watchers      map[string]context.CancelFunc
	takingSignals bool
}

func (p *Planner) schedule(ctx context.Context) {
	s := &scheduler{
		Config: &p.config, jobs: Jobs{Bus: p.config.Bus},
		woken: make(chan struct{}, 1), slots: make(chan struct{}, jobsAtOnce), watchers: map[string]context.CancelFunc{},
	}
	defer s.work.Wait()
	changed := make(chan struct{}, 1)
	if stop, err := s.Bus.OnJobChange(func() { nudge(changed) }); err == nil { // Or else the sweep finds changes.
		defer stop()
	}
	s.work.Go(func() { s.keepTime(ctx) })
	for ctx.Err() == nil {
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot read the stored jobs", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(sweepEvery):
		}
	}
}

func (s *scheduler) serves(l *listed) bool { return slices.Contains(s.Groups, l.Group) }

// sweep takes up changed jobs, and the firings that whoever queued or admitted them has left.
func (s *scheduler) sweep(ctx context.Context) error {
	if err := s.catalog.refresh(ctx); err != nil {
		return err
	}
	nudge(s.woken)
	s.watchFiles(ctx)
	if !s.takingSignals && len(s.catalog.matching(func(l *listed) bool { return len(l.Rules.Subjects) > 0 })) > 0 {
		s.takingSignals = true
		s.work.Go(func() { s.takeSignals(ctx) })
	}
	waiting, err := s.Bus.WaitingFirings(ctx)
	s.lookAt(ctx, time.Time{}, func(l *listed) bool {
		since := time.Since(l.looked)
		return since > sweepEvery && waiting[l.key] > 0 || slices.ContainsFunc(l.Active, func(active messages.Active) bool {
			return min(since, time.Since(active.Admitted).Abs()) > activeSweep || active.Starting != nil && time.Since(active.Admitted).Abs() > punctual
		})
	})
	return err
}

func (s *scheduler) keepTime(ctx context.Context) {
	for {
		now := time.Now()
		wake := now.Add(sweepEvery)
		s.lookAt(ctx, now, func(l *listed) bool {
			if l.due.After(now) && l.due.Before(wake) {
				wake = l.due
			}
			return !l.due.IsZero() && !l.due.After(now)
		})
		select {
		case <-ctx.Done():
			return
		case <-s.woken:
		case <-time.After(time.Until(wake)):
		}
	}
}

// lookAt advances the chosen jobs, each in a goroutine.
func (s *scheduler) lookAt(ctx context.Context, noticed time.Time, chosen func(*listed) bool) {
	s.catalog.each(func(l *listed) {
		if s.serves(l) && chosen(l) && !l.busy {
			l.busy = true
			stored := l.StoredJob
			s.work.Go(func() { s.look(ctx, l, stored, noticed) })
		}
	})
}

func (s *scheduler) look(ctx context.Context, l *listed, stored messages.StoredJob, noticed time.Time) {
	s.slots <- struct{}{}
	began := time.Now()
	err := s.jobs.advance(ctx, stored.Name, noticed)
	<-s.slots
	switch {
	case errors.Is(err, ErrNoJob):
		s.catalog.forget(stored)
	case err == nil:
		err = s.catalog.refresh(ctx)
	case ctx.Err() == nil:
		s.Log.Warn("cannot start a stored job yet", "job", stored.Name, "error", err)
		pause(ctx, sweepEvery)
	}
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	if l.busy = false; err == nil {
		l.looked = began
		l.reschedule()
		nudge(s.woken)
	}
}

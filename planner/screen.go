package planner

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// screenParts verifies the small tables here and now, since a run for each would cost far more than reading it.
// It reports which parts agree. Nothing of that is stored for a successor, which reads them again.
func (m manyTables) screenParts(ctx context.Context, t *partTally) ([]bool, error) {
	agree := make([]bool, len(t.parts))
	if !m.job.Verifying() {
		return agree, nil
	}
	caps, err := m.bus.Caps(ctx)
	if err != nil {
		return nil, err
	}
	var taken atomic.Int64
	channels, ctx := errgroup.WithContext(ctx)
	for range min(m.job.Settings.Channels, len(t.parts)) {
		channels.Go(func() error {
			screen := m.newScreen(caps)
			defer screen.Close()
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(t.parts) {
					return nil
				}
				cancelled, err := m.bus.CancelRequested(ctx, m.record.ID)
				if err != nil || cancelled {
					return err
				}
				if agree[i], err = m.screenPart(ctx, t, screen, i); err != nil {
					return err
				}
			}
		})
	}
	return agree, channels.Wait()
}

// newScreen leaves a source that an operator has capped to tasks, which book their channels on it.
func (m manyTables) newScreen(caps messages.Caps) *job.Screen {
	return &job.Screen{
		Job:     m.job,
		MayRead: func(host string) bool { return tightestCap(caps, host) == "" },
		Ask: func(_ context.Context, rows, bytes int) (time.Duration, bool) {
			return m.share.spend(rows, bytes), true
		},
	}
}

func (m manyTables) screenPart(ctx context.Context, t *partTally, screen *job.Screen, i int) (agrees bool, _ error) {
	id := m.partID(i)
	// A part that has a run is that run's to finish.
	if _, err := m.bus.Run(ctx, id); !errors.Is(err, messages.ErrNotFound) {
		return false, err
	}
	status := messages.Status{ID: id, State: messages.RunSucceeded, Progress: 1}
	host := m.host()
	host.Warn = func(text string) { status.Warnings = append(status.Warnings, text) }
	var counts engine.Counts
	err := m.tryOnce(ctx, t.inPlace(i, "verifying"), func(ctx context.Context) (err error) {
		counts, err = screen.Verify(ctx, host, t.parts[i])
		return err
	})
	if err != nil {
		m.log.Debug("the table gets a run of its own", "table", t.parts[i].Label(), "reason", err)
		return false, ctx.Err()
	}
	status.Counts = messages.Counts(counts)
	t.note(i, status)
	return true, nil
}

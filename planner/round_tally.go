package planner

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/messages"
)

// roundTally adds the statuses of a round's children to the sum of the earlier rounds.
type roundTally struct {
	streaming

	noting   sync.Mutex
	statuses []messages.Status
}

func (t *roundTally) note(i int, status messages.Status) {
	t.noting.Lock()
	defer t.noting.Unlock()
	t.passOnWarnings(strings.TrimPrefix(status.Job, t.record.Job+"/"), t.statuses[i], status)
	t.statuses[i] = status
}

func (t *roundTally) sum() {
	t.noting.Lock()
	defer t.noting.Unlock()
	t.sumChildren(t.record.Rounds, "", t.statuses)
}

// report keeps the run's status up to date until stop.
func (t *roundTally) report(ctx context.Context) (stop func()) {
	reporting, cancel := context.WithCancel(ctx)
	var reporters sync.WaitGroup
	measured := make(chan messages.StreamStatus)
	last := *cmp.Or(t.record.Stream, &messages.StreamStatus{})
	// A server that is slow to answer must not hold up the counts.
	reporters.Go(func() {
		for wait.Pause(reporting, sweepEvery) {
			last = t.gauge().read(reporting, last)
			select {
			case measured <- last:
			case <-reporting.Done():
			}
		}
	})
	reporters.Go(func() {
		for ticks := 1; wait.Pause(reporting, statusEvery); ticks++ {
			t.sum()
			select {
			case status := <-measured:
				t.noteMeasured(reporting, status)
			default:
			}
			if ticks%int(sweepEvery/statusEvery) != 0 {
				t.publish()
				continue
			}
			_ = t.save(ctx) // If the claim is lost, the save that ends the round says so.
			t.stopIfSuperseded(reporting)
		}
	})
	return func() {
		cancel()
		reporters.Wait()
	}
}

// noteMeasured passes over a measuring that was cut short. The next makes up for one that cannot be stored.
func (t *roundTally) noteMeasured(ctx context.Context, status messages.StreamStatus) {
	if ctx.Err() == nil {
		t.record.Stream = &status
		_ = t.gauge().keep(ctx, status, false)
	}
}

// stopIfSuperseded ends a stored job's follower once the job is disabled, removed or revised.
func (s streaming) stopIfSuperseded(ctx context.Context) {
	if !s.isFired() || !s.job.Changes().Follow {
		return
	}
	if why := s.config.scheduler.WhyStop(ctx, s.record.Job, s.record.Cause.Revision); why != "" {
		s.warn("following stops, since " + why)
		_ = s.bus.RequestCancel(ctx, s.record.ID) // It is asked for again in a moment.
	}
}

package planner

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

// keptChildren is how many children of earlier rounds a stream's run keeps, with their logs and dirty rows,
// besides one for each table.
const keptChildren = 50

// streamChild is a run that a round starts.
type streamChild struct {
	label, why string
	submission job.Submission
}

// leadChildren takes these children to their end, or, given none, those that an earlier planner left open.
// One that was never started has an empty record.
func (s streaming) leadChildren(ctx context.Context, fresh []streamChild) ([]messages.Run, error) {
	rounds := &s.record.Rounds
	if fresh != nil {
		if err := s.forgetOldChildren(ctx); err != nil {
			return nil, err
		}
		rounds.Next += len(fresh)
		if err := s.save(ctx); err != nil {
			return nil, err
		}
	}
	if rounds.Open == rounds.Next {
		return nil, nil
	}
	t := &roundTally{streaming: s, statuses: make([]messages.Status, rounds.Next-rounds.Open)}
	records := make([]messages.Run, len(t.statuses))
	stopReporting := t.report(ctx)
	children, leading := errgroup.WithContext(ctx)
	children.SetLimit(s.job.Settings.Channels)
	order := gatesOf(fresh)
	for i := range records {
		children.Go(func() (err error) {
			if fresh == nil {
				records[i], err = t.lead(leading, i, nil)
			} else {
				records[i], err = t.leadInOrder(leading, i, &fresh[i], order)
			}
			return err
		})
	}
	err := children.Wait()
	stopReporting()
	if err != nil {
		return nil, err
	}
	t.sum()
	rounds.Open, rounds.Counts, rounds.Waits, rounds.Tasks = rounds.Next, s.record.Counts, s.record.Waits, s.record.Tasks
	rounds.Altered = s.record.Altered
	if err := s.measure(ctx); err != nil {
		return nil, err
	}
	return records, s.save(ctx)
}

// forgetOldChildren keeps the records of a run bounded, however long it follows.
func (s streaming) forgetOldChildren(ctx context.Context) error {
	kept := keptChildren + s.record.Stream.Tables + s.record.Stream.Stale
	for rounds := &s.record.Rounds; rounds.First < rounds.Open-kept; rounds.First++ {
		id := messages.ChildID(s.record.ID, messages.StreamChild, rounds.First)
		err := s.config.unlessHeld(ctx, id, func(child *run) error { return child.discard(ctx, true) })
		if err != nil {
			return err
		}
	}
	return nil
}

func gatesOf(children []streamChild) gates {
	var parts []job.Part
	for _, child := range children {
		parts = append(parts, child.part())
	}
	return newGates(parts)
}

func (c streamChild) part() job.Part { return *cmp.Or(c.submission.Part, &job.Part{}) }

// leadInOrder does not start a load whose parent's has failed. If that fault passes, the next round loads both.
func (t *roundTally) leadInOrder(
	ctx context.Context, i int, child *streamChild, order gates,
) (r messages.Run, _ error) {
	defer func() { order.end(child.part(), r.State == messages.RunSucceeded) }()
	if failed, err := order.await(ctx, child.part()); failed != "" || err != nil {
		return r, err
	}
	return t.lead(ctx, i, child)
}

// lead starts no child once the run is to be cancelled.
func (t *roundTally) lead(ctx context.Context, i int, child *streamChild) (messages.Run, error) {
	id := messages.ChildID(t.record.ID, messages.StreamChild, t.record.Rounds.Open+i)
	cancelled, err := t.bus.CancelRequested(ctx, t.record.ID)
	if err != nil {
		return messages.Run{}, err
	}
	if child == nil || cancelled {
		child = &streamChild{}
		if _, err := t.bus.Run(ctx, id); errors.Is(err, messages.ErrNotFound) {
			return messages.Run{}, nil
		}
	}
	observe := func(status messages.Status) { t.note(i, status) }
	record, err := t.leadChild(ctx, id, t.record.Job+"/"+child.label, child.submission, observe)
	observe(record.Status)
	return record, err
}

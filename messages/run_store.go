package messages

import (
	"context"
	"strings"
)

func runKey(id string) string    { return "run." + id }
func cancelKey(id string) string { return "cancel." + id }

// openPrefix indexes the runs that still need a planner.
func openPrefix(group string) string { return "open." + group + "." }

func openKey(run Run) string { return openPrefix(run.lane()) + run.ID }

func (b *Bus) noteOpen(ctx context.Context, run Run) error {
	return create(ctx, b.state, openKey(run), Ticket{Run: run.ID})
}

// OpenRuns lists the runs that still need a planner.
func (b *Bus) OpenRuns(ctx context.Context) ([]string, error) {
	ids, err := b.state.list(ctx, "open.")
	for i := range ids {
		_, ids[i], _ = strings.Cut(ids[i], ".")
	}
	return ids, err
}

// Submit stores a new run and queues it.
func (b *Bus) Submit(ctx context.Context, run Run) error {
	if err := create(ctx, b.state, runKey(run.ID), run); err != nil {
		return err
	}
	if err := b.noteOpen(ctx, run); err != nil {
		return err
	}
	if run.Ending != "" {
		hint(b, urgentSubjects+run.Group, Ticket{Run: run.ID})
	}
	return b.enqueueRun(ctx, run.lane(), run.ID)
}

func (b *Bus) enqueueRun(ctx context.Context, group, id string) error {
	return b.enqueue(ctx, runSubjects+group+"."+id, Ticket{Run: id})
}

// Run reads a run, or returns [ErrNotFound].
func (b *Bus) Run(ctx context.Context, id string) (Run, error) {
	if !IsRunID(id) {
		return Run{}, ErrNotFound
	}
	run, _, err := load[Run](ctx, b.state, runKey(id))
	return run, err
}

// ClaimRun makes the caller the run's planner, or returns [ErrTaken].
func (b *Bus) ClaimRun(ctx context.Context, id string) (*Claim[Run], Run, error) {
	return claim(ctx, b, runKey(id), func(run *Run) error {
		run.Term++
		return b.promote(ctx, run)
	})
}

// RunHeld reports whether a planner leads the run, or its parent.
func (b *Bus) RunHeld(ctx context.Context, id string) (bool, error) {
	return b.leases.has(ctx, runKey(RootOf(id)))
}

// RequestCancel asks a run's planner, present or future, to cancel it.
func (b *Bus) RequestCancel(ctx context.Context, id string) error {
	if err := refuseChild(id, "cancel"); err != nil {
		return err
	}
	if err := create(ctx, b.state, cancelKey(id), Ticket{Run: id}); err != nil {
		return err
	}
	hint(b, cancelSubjects+id, Ticket{Run: id})
	return nil
}

// CancelRequested reports whether RequestCancel was called for the run, or for its parent.
func (b *Bus) CancelRequested(ctx context.Context, id string) (bool, error) {
	return b.state.has(ctx, cancelKey(RootOf(id)))
}

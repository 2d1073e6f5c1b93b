package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// endedPrefix indexes the runs that are over, by when they ended.
func endedPrefix(group string) string { return "ended." + group + "." }

func endedKey(run Run) string {
	return fmt.Sprintf("%s%011d.%s", endedPrefix(run.lane()), run.Ended.Unix(), run.ID)
}

// CloseRun takes a run that is over away from the planners. Unless there is more
// to do with it, it loses its blobs, and with them the job's passwords.
func (b *Bus) CloseRun(ctx context.Context, run Run, keepJob bool) error {
	if !run.IsChild() {
		if err := create(ctx, b.state, endedKey(run), Ticket{Run: run.ID}); err != nil {
			return err
		}
	}
	if !keepJob {
		if err := b.eraseJobOf(ctx, run); err != nil {
			return err
		}
		if err := b.state.purge(ctx, blobPrefix(run.ID)+">"); err != nil {
			return err
		}
	}
	if run.IsChild() {
		return nil
	}
	return b.state.purge(ctx, openKey(run))
}

// RunIDs lists the runs that are no children, the oldest first.
func (b *Bus) RunIDs(ctx context.Context) ([]string, error) {
	ids, err := b.state.list(ctx, runKey(""))
	return slices.DeleteFunc(ids, func(id string) bool { return RootOf(id) != id }), err
}

// EachChangedRun visits the runs that were written after a position, which starts at zero, and returns the new position.
func (b *Bus) EachChangedRun(ctx context.Context, after uint64, visit func(Run)) (uint64, error) {
	return eachOfMany(ctx, b.state.stream, b.state.prefix+runKey("*"), after, visit)
}

// EachRun visits the runs that are no children, the latest first, until visit returns false.
func (b *Bus) EachRun(ctx context.Context, visit func(Run) bool) error {
	ids, err := b.RunIDs(ctx)
	for _, id := range slices.Backward(ids) {
		run, err := b.Run(ctx, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil || !visit(run) {
			return err
		}
	}
	return err
}

// EndedBefore lists a group's runs that are over since before this time.
func (b *Bus) EndedBefore(ctx context.Context, group string, limit time.Time) (ids []string, err error) {
	for _, lane := range bothLanes(group) {
		ended, err := b.endedBefore(ctx, lane, limit)
		if err != nil {
			return nil, err
		}
		ids = append(ids, ended...)
	}
	return ids, nil
}

func (b *Bus) endedBefore(ctx context.Context, group string, limit time.Time) (ids []string, err error) {
	entries, err := b.state.list(ctx, endedPrefix(group))
	for _, entry := range entries {
		at, id, _ := strings.Cut(entry, ".")
		if seconds, _ := strconv.ParseInt(at, 10, 64); seconds >= limit.Unix() { // endedKey made it.
			break
		}
		run, err := b.Run(ctx, id)
		switch {
		case err == nil && endedKey(run) == endedPrefix(group)+entry:
			ids = append(ids, id)
		case err == nil || errors.Is(err, ErrNotFound): // It was resumed, or is gone.
			err = b.state.purge(ctx, endedPrefix(group)+entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return ids, err
}

// ForgetRun removes all that is stored of a run. The record goes last but for
// its index entry, so that a removal that is cut short is taken up again.
func (b *Bus) ForgetRun(ctx context.Context, run Run) error {
	if err := b.eraseJobOf(ctx, run); err != nil {
		return err
	}
	if err := purge(ctx, b.logs, logSubjects+run.ID); err != nil {
		return err
	}
	for _, pattern := range []string{
		blobPrefix(run.ID) + ">", dirtyPrefix(run.ID) + ">",
		taskPrefix(run.ID) + ">", callKey(run.ID, ">"), cancelKey(run.ID), requestKey(cmp.Or(run.Request, "none")),
		openKey(run), runKey(run.ID), endedKey(run),
	} {
		if err := b.state.purge(ctx, pattern); err != nil {
			return err
		}
	}
	return nil
}

// ForgetUnsubmitted removes the jobs of submitters that died before they had queued their run.
func (b *Bus) ForgetUnsubmitted(ctx context.Context, before time.Time) error {
	open, err := b.OpenRuns(ctx)
	if err != nil {
		return err
	}
	passed := map[string]bool{}
	for _, id := range open {
		passed[id] = true
	}
	chunks, err := b.state.list(ctx, "blob.")
	for _, chunk := range chunks {
		id, _, _ := strings.Cut(chunk, ".")
		if passed[id] {
			continue
		}
		passed[id] = true
		run, dead, err := b.unsubmitted(ctx, id, "blob."+chunk, before)
		if dead {
			err = b.ForgetRun(ctx, run)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (b *Bus) unsubmitted(ctx context.Context, id, chunk string, before time.Time) (run Run, dead bool, err error) {
	run, err = b.Run(ctx, id)
	switch {
	case errors.Is(err, ErrNotFound):
		run.ID, run.Group = id, "default"
	case err != nil || run.Term > 0:
		return run, false, err
	}
	if open, err := b.state.has(ctx, openPrefix(run.lane())+id); open || err != nil {
		return run, false, err
	}
	stored, err := b.state.message(ctx, chunk)
	if errors.Is(err, ErrNotFound) {
		return run, false, nil
	}
	return run, err == nil && stored.Time.Before(before), err
}

package sqlwrite

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/dray-sync/dray/engine"
)

const intentKey = "intent"

// intent stands in for the ledger. It is stored before the first write that could last.
type intent struct {
	// Committed is set once the whole task is known to have landed.
	Committed *engine.Counts `json:"committed,omitempty"`
}

// taskTransaction decides when a task's rows last, and keeps the record of it.
type taskTransaction struct {
	step
	table       *Table
	commitEvery int64

	open, intended bool
	uncommitted    int64
}

func (t *taskTransaction) start(ctx context.Context) error {
	if err := t.reopen(ctx); err != nil || t.ledger != "" {
		return err
	}
	note, err := t.fence.Recall(ctx, intentKey)
	if err != nil || note == nil {
		return err
	}
	var earlier intent
	switch err := json.Unmarshal(note, &earlier); {
	case err != nil:
		return engine.Permanent(err)
	case earlier.Committed != nil:
		return &engine.AlreadyCommitted{Counts: *earlier.Committed}
	case !t.table.Upserts:
		return engine.Permanent(errors.New("an earlier attempt at this task may have left some or all of its rows, and no ledger can tell: " +
			"check the table before running the job again, or upsert on a unique key, which is safe to repeat"))
	}
	return nil
}

func (t *taskTransaction) reopen(ctx context.Context) error {
	if err := t.begin(ctx); err != nil {
		return err
	}
	if t.open = true; !t.table.Transactional {
		// With no savepoint to return to, each statement stands by itself.
		return t.Exec(ctx, "COMMIT")
	}
	return t.Exec(ctx, t.Syntax().Savepoint)
}

func (t *taskTransaction) remember(ctx context.Context, i intent) error {
	note, _ := json.Marshal(i) // Plain structs always encode.
	t.intended = true
	return t.fence.Remember(ctx, intentKey, note)
}

func (t *taskTransaction) beforeWrite(ctx context.Context) error {
	switch {
	case !t.open:
		return t.reopen(ctx)
	case !t.table.Transactional && !t.intended:
		return t.remember(ctx, intent{})
	}
	return nil
}

func (t *taskTransaction) wrote(ctx context.Context, rows int) error {
	t.uncommitted += int64(rows)
	switch {
	case !t.table.Transactional:
		return t.fence.Check(ctx)
	case t.commitEvery == 0 || t.uncommitted < t.commitEvery:
		return nil
	}
	return t.commitUnrecorded(ctx)
}

func (t *taskTransaction) commitUnrecorded(ctx context.Context) error {
	if t.uncommitted == 0 {
		return nil
	}
	if err := t.remember(ctx, intent{}); err != nil {
		return err
	}
	t.open, t.uncommitted = false, 0
	return t.Exec(ctx, "COMMIT")
}

func (t *taskTransaction) finish(ctx context.Context, counts engine.Counts) error {
	if t.ledger != "" {
		return t.commit(ctx, counts)
	}
	if err := t.commitUnrecorded(ctx); err != nil {
		return err
	}
	return t.remember(ctx, intent{Committed: &counts})
}

package sqlwrite

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/dray-sync/dray/engine"
)

// A chunk is what one statement writes, unless it holds a dirty row.
const (
	maxChunkBytes = 2 << 20
	maxChunkRows  = 32 << 10
	// A short value takes more memory than its bytes, which counts with many columns.
	maxChunkValues = 256 << 10
)

func (w *Writer) Open(ctx context.Context, env *engine.Env, attempt *engine.Attempt) (_ engine.Sink, err error) {
	plan, err := specOf(attempt.Target)
	if err != nil {
		return nil, err
	}
	tables := w.planned(plan)
	t := tables[0]
	if plan.ByTask {
		t = tables[attempt.Task]
	} else if len(tables) > 1 {
		t = tables[attempt.Split.Part]
	}
	loan, err := w.borrow(ctx, env, t.connection, w.Session)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			loan.GiveBack()
		}
	}()
	session := loan.Session
	table, err := w.describe(ctx, env, session, t, plan, attempt.Target.Schema)
	if err != nil {
		return nil, err
	}
	s := &sink{env: env, attempt: attempt, session: session, table: table, chunkBytes: maxChunkBytes}
	s.search = search{window: cmp.Or(table.FirstRows, maxChunkRows), isTesting: table.FirstRows > 0}
	s.giveBack = loan.GiveBack
	loan.AskAnew()
	if plan.Replacement != nil {
		s.stage = stageOf(plan, attempt.Run)
		if err := w.divert(ctx, session, table, plan, s.stage); err != nil {
			return nil, err
		}
	}
	if w.BatchByteSize > 0 {
		s.chunkBytes = min(w.BatchByteSize, maxChunkBytes)
	}
	s.transaction = &taskTransaction{
		step:  step{Session: session, fence: attempt.Fence, run: attempt.Run, name: taskStep(attempt.Task)},
		table: table, commitEvery: w.CommitEvery,
	}
	if table.Transactional && w.CommitEvery == 0 {
		s.transaction.ledger = plan.Ledgers[t.connection]
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if env.Kept != nil {
		return s, w.startInBatch(ctx, env, s.transaction)
	}
	return s, s.transaction.start(ctx)
}

// sink gathers one chunk while the server works on the one before.
type sink struct {
	env         *engine.Env
	attempt     *engine.Attempt
	session     Session
	giveBack    func()
	table       *Table
	transaction *taskTransaction
	// stage is set if the rows go there first.
	stage stage

	chunkBytes   int
	chunk, spare chunk

	// ctx is the loading goroutine's, which alone uses the session while loading is not nil.
	ctx     context.Context
	cancel  func()
	loading chan error
	search  search
}

type chunk struct {
	batches []*engine.Batch
	rows    []Row
	bytes   int
}

func (c *chunk) release() {
	for _, b := range c.batches {
		b.Release()
	}
	clear(c.batches)
	clear(c.rows)
	*c = chunk{batches: c.batches[:0], rows: c.rows[:0]}
}

func (s *sink) Encoding() engine.Encoding { return s.table.Encoding }

func (s *sink) Write(ctx context.Context, b *engine.Batch) error {
	refused := Inspect(s.env, s.table.Columns, b)
	b.Retain()
	s.chunk.batches, s.chunk.bytes = append(s.chunk.batches, b), s.chunk.bytes+b.Size()
	if cap(s.chunk.rows)-len(s.chunk.rows) < b.Rows() {
		// Growing by appends would leave five times as much garbage.
		s.chunk.rows = slices.Grow(s.chunk.rows, max(b.Rows(), len(s.chunk.rows)))
	}
	for i := range b.Rows() {
		if len(refused) == 0 || refused[i] == nil {
			s.chunk.rows = append(s.chunk.rows, Row{b, i})
		} else if err := s.reject(Row{b, i}, refused[i]); err != nil {
			return err
		}
	}
	if every := s.transaction.commitEvery; s.chunk.bytes < s.chunkBytes && len(s.chunk.rows) < min(maxChunkRows, maxChunkValues/max(len(b.Columns), 1)) &&
		(every == 0 || int64(len(s.chunk.rows)) < every) {
		return nil
	}
	return s.send(ctx)
}

func (s *sink) send(ctx context.Context) error {
	if err := s.wait(ctx); err != nil {
		return err
	}
	s.chunk, s.spare = s.spare, s.chunk
	done := make(chan error, 1)
	s.loading = done
	go func() {
		err := engine.Guard(func() error { return s.load(s.ctx, s.spare.rows) })
		s.spare.release()
		done <- err
	}()
	return nil
}

func (s *sink) wait(ctx context.Context) error {
	if s.loading == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-s.loading:
		s.loading = nil
		return err
	}
}

// load writes a chunk.
func (s *sink) load(ctx context.Context, rows []Row) error {
	if len(rows) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if !s.table.Transactional {
		var stop func()
		ctx, stop = lingering(ctx)
		defer stop()
	}
	if err := s.transaction.beforeChunk(ctx, len(rows)); err != nil {
		return err
	}
	if err := s.sortOut(ctx, rows); err != nil {
		return err
	}
	return s.transaction.wrote(ctx, len(rows))
}

func (s *sink) reject(row Row, refusal *Refusal) error {
	if refusal.Ignored {
		s.attempt.Skip(1)
		return nil
	}
	row.Batch.Decode()
	return s.attempt.Reject(engine.DirtyRow{
		Column: refusal.Column, Reason: refusal.Reason, Values: row.Batch.Values(row.Index),
		Key: row.Batch.Key(row.Index),
	})
}

func (s *sink) Flush(ctx context.Context) error {
	if err := s.send(ctx); err != nil {
		return err
	}
	return s.wait(ctx)
}

func (s *sink) Commit(ctx context.Context, counts engine.Counts) (json.RawMessage, error) {
	if s.attempt.Target.Ranged {
		if err := storeRanges(ctx, s.session, s.stage.ranges, s.attempt.Ranges()); err != nil {
			return nil, err
		}
	}
	return nil, s.transaction.finish(ctx, counts)
}

func (s *sink) Close() {
	if s.cancel(); s.loading != nil {
		<-s.loading
	}
	s.giveBack()
}

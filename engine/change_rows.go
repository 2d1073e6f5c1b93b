package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ChangeRows puts a table's rows and changes into an [Output] whose last two columns take the operation and the
// position. It is for Dray's own use.
type ChangeRows struct {
	Env *Env
	// Source is the reader's own plan, without those two columns.
	Source *Source
	Out    *Output
	// Last is the position of the row before.
	Last int64
}

// end completes a row that has its own values.
func (c *ChangeRows) end(op string, position int64) error {
	width := len(c.Source.Schema)
	c.Out.Columns[width].AppendBytes([]byte(op))
	c.Out.Columns[width+1].AppendInt(position)
	return c.Out.EndRow()
}

// inner gives an Output for the reader's own columns, whose rows go to use.
func (c *ChangeRows) inner(use func(b *Batch, row int) error) *Output {
	out := rowOutput(c.Source.Schema, c.Out.MaxRowBytes, c.Out.reject, use)
	out.maxRows, out.maxBytes = c.Out.maxRows, c.Out.maxBytes
	return out
}

// Load puts the rows of a split, which all have the same position.
func (c *ChangeRows) Load(ctx context.Context, reader Reader, split Split) error {
	out := c.inner(func(b *Batch, row int) error {
		for i := range b.Columns {
			c.Out.Columns[i].AppendFrom(&b.Columns[i], row)
		}
		return c.end("load", c.Last+1)
	})
	if err := reader.Read(ctx, c.Env, c.Source, split, out); err != nil {
		return err
	}
	return out.Flush()
}

// Truncate puts the row which says that all before it are gone.
func (c *ChangeRows) Truncate() error {
	for i := range c.Source.Schema {
		c.Out.Columns[i].AppendNull()
	}
	c.Last++
	return c.end("truncate", c.Last)
}

// Follow puts the first count changes after the table's From, which must end with a transaction.
func (c *ChangeRows) Follow(ctx context.Context, log Log, rereader Rereader, table LoggedTable, count int64) error {
	s := &changeRowSink{
		rows: c, ctx: ctx, rereader: rereader, left: count,
		key: table.Schema.PrimaryKey(), columns: emptyColumns(table.Schema),
	}
	defer func() {
		if s.rereading != nil {
			s.rereading.Close()
		}
	}()
	if err := log.Follow(ctx, table.From, []LoggedTable{table}, s); !errors.Is(err, errFollowed) {
		return err
	}
	return s.flush()
}

// changeRowSink is a [ChangeSink] that holds back a batch of changes, to read their absent values in one go.
type changeRowSink struct {
	rows      *ChangeRows
	ctx       context.Context
	rereader  Rereader
	rereading Rereading
	key       []int
	left      int64

	columns []Column
	held    []heldChange
}

type heldChange struct {
	op     Op
	absent []int
}

func (s *changeRowSink) Columns(int) []Column { return s.columns }

func (s *changeRowSink) EndRow(_ int, op Op, absent []int) error {
	s.left--
	if op == OpDelete {
		absent = nil
	}
	s.held = append(s.held, heldChange{op, slices.Clone(absent)})
	if len(s.held) < maxBatchRows/4 && BatchOf(s.columns).Size() < maxBatchBytes {
		return nil
	}
	return s.flush()
}

func (s *changeRowSink) Truncate(int) error {
	s.left--
	if err := s.flush(); err != nil {
		return err
	}
	return s.rows.Truncate()
}

func (s *changeRowSink) Stale(_ int, reason string) error {
	return Permanent(fmt.Errorf("the table has become stale since this run was planned (%s): run the job again",
		reason))
}

func (s *changeRowSink) Commit(Position, time.Time) error {
	switch {
	case s.left < 0:
		return Permanent(errors.New("the log has other changes than when this run was planned: run the job again"))
	case s.left == 0:
		return errFollowed
	}
	return nil
}

func (s *changeRowSink) flush() error {
	present, places, err := s.reread()
	if err != nil {
		return err
	}
	out := s.rows.Out
	for row, change := range s.held {
		s.rows.Last++
		place, found := 0, true
		if len(change.absent) > 0 {
			place, found = places[string(appendKey(nil, s.columns, s.key, row))]
		}
		if !found {
			s.rows.Env.Warn("some changes are left out, since the log lacks values of theirs and their rows are " +
				"dirty or deleted by now")
			continue
		}
		for i := range s.columns {
			switch {
			case change.op == OpDelete && !slices.Contains(s.key, i):
				out.Columns[i].AppendNull()
			case slices.Contains(change.absent, i):
				out.Columns[i].AppendFrom(&present[i], place)
			default:
				out.Columns[i].AppendFrom(&s.columns[i], row)
			}
		}
		op := [...]string{OpInsert: "insert", OpUpdate: "update", OpDelete: "delete"}[change.op]
		if err := s.rows.end(op, s.rows.Last); err != nil {
			return err
		}
	}
	for i := range s.columns {
		s.columns[i].truncate(0)
	}
	s.held = s.held[:0]
	return nil
}

// reread gives the source's present rows for the changes that lack values, and the place of each key among them.
func (s *changeRowSink) reread() (present []Column, places map[string]int, err error) {
	keys, asked := make([]Column, len(s.key)), map[string]bool{}
	for row, change := range s.held {
		if len(change.absent) == 0 {
			continue
		}
		key := string(appendKey(nil, s.columns, s.key, row))
		if asked[key] {
			continue
		}
		asked[key] = true
		for i, column := range s.key {
			keys[i].Kind = s.columns[column].Kind
			keys[i].AppendFrom(&s.columns[column], row)
		}
	}
	if len(asked) == 0 {
		return nil, nil, nil
	}
	if s.rereading == nil {
		s.rereading, err = s.rereader.OpenRereading(s.ctx, s.rows.Env)
		if err != nil {
			return nil, nil, err
		}
	}
	present, places = emptyColumns(s.rows.Source.Schema), map[string]int{}
	out := s.rows.inner(func(b *Batch, row int) error {
		places[string(appendKey(nil, b.Columns, s.key, row))] = present[0].Len()
		for i := range present {
			present[i].AppendFrom(&b.Columns[i], row)
		}
		return nil
	})
	if err := s.rereading.Read(s.ctx, s.rows.Source, BatchOf(keys), out); err != nil {
		return nil, nil, err
	}
	err = out.Flush()
	return present, places, err
}

package planner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/life"
)

// loading is the strategy of a stream's child that mirrors one table, and then enters it in the stream's state.
type loading struct{ copying }

var errLoadOvertaken = engine.Permanent(errors.New("another run of the stream has taken over the load of this table"))

// ownEntry fails unless the stream's state still names this run as the table's loader. The run's fence asks this
// too, so that no load lands on changes which a later run has applied.
func (l loading) ownEntry(ctx context.Context) (*engine.StreamTable, error) {
	if l.stream == nil {
		return nil, errLoadOvertaken
	}
	state, err := l.stream.State(ctx)
	if err != nil {
		return nil, err
	}
	entry := state.Tables[l.job.Load().Table]
	if entry == nil || entry.Loader != l.record.ID {
		return nil, errLoadOvertaken
	}
	return entry, nil
}

func (l loading) prepare(ctx context.Context) error {
	if l.job.Load().Exact && l.record.Cut == "" {
		return verdict{errors.New("the job reads no primary key of the table, and the source cannot tell " +
			"where in its log " +
			"a snapshot stands: give the table a key, and list its columns")}
	}
	return l.copying.prepare(ctx)
}

func (l loading) commit(ctx context.Context) error {
	if !l.record.Committed {
		if err := l.commitTarget(ctx); err != nil {
			return err
		}
		if err := l.mark(ctx, life.Landed); err != nil {
			return err
		}
	}
	return l.during(ctx, concluding("entering the table in the stream"), func(ctx context.Context) error {
		err := l.enter(ctx)
		if errors.Is(err, engine.ErrFenced) && (claimFence{runFence{l.run}}).Check(ctx) == nil {
			return fmt.Errorf("the stream was taken while the table was entered: %s", err.Error())
		}
		return err
	})
}

// enter makes the table one that follows the log, unless it was altered or taken over during the load.
func (l loading) enter(ctx context.Context) error {
	load := l.job.Load()
	var definition []byte
	err := l.stream.WithLog(ctx, func(log engine.Log) (err error) {
		definition, err = log.Describe(ctx, load.Table)
		return err
	})
	if err != nil {
		return err
	}
	through, err := l.logsEnd(ctx)
	if err != nil {
		return err
	}
	return l.stream.Change(ctx, claimFence{runFence{l.run}}, func(state engine.StreamState) engine.StreamState {
		entry := state.Tables[load.Table]
		switch {
		case entry == nil || entry.Loader == l.record.ID && entry.Through != "":
			return engine.StreamState{}
		case entry.Loader != l.record.ID:
			// Nothing tells which of the two loads has landed last.
			entry.Stale, entry.Loader = "two runs have loaded it at once", ""
			return engine.StreamState{Tables: map[string]*engine.StreamTable{load.Table: entry}}
		}
		entry.Stale, entry.Recipe, entry.Through = "", load.Recipe, through
		entry.Schema, entry.Source = l.run.plan.Source.Schema, l.run.plan.Source
		entry.Source.Splits, entry.Source.Definition = nil, nil
		entry.Partial = l.record.Counts.Dirty+l.record.Counts.Filtered+l.record.Counts.Skipped > 0
		if load.Exact {
			entry.From = engine.Position(l.record.Cut)
		}
		if !sameJSON(definition, entry.Definition) {
			entry.Stale = "it was altered while it was loaded"
		}
		return engine.StreamState{Tables: map[string]*engine.StreamTable{load.Table: entry}}
	})
}

// sameJSON ignores the spaces and escapes that storing a value changes.
func sameJSON(a, b json.RawMessage) bool {
	x, _ := json.Marshal(a) // What is not JSON equals nothing that was stored.
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}

// applying is the strategy of a stream's child whose one task applies changes. Each is committed with its position,
// so the writer has nothing to prepare, commit or settle.
type applying struct{ *run }

func (a applying) plan(ctx context.Context) error { return a.planTasks(ctx) }

func (a applying) prepare(ctx context.Context) error { return a.untilCancelled(ctx, a.awaitExecutors) }

func (a applying) transfer(ctx context.Context) error { return a.runTasks(ctx) }

func (a applying) commit(context.Context) error { return nil }

func (a applying) settle(ctx context.Context) error {
	if a.tasks == nil {
		return nil
	}
	return a.tasks.stop(ctx)
}

func (a applying) resume(ctx context.Context) error { return verifying(a).resume(ctx) }

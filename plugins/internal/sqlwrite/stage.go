package sqlwrite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// OutsideWhere names the constraint by which a stage refuses the rows that do not meet the job's condition.
const OutsideWhere = "dray_outside"

// Stager is a [Session] that knows more of replacing a table's rows than standard SQL does.
type Stager interface {
	Ties(ctx context.Context, table string) (Ties, error)
	// StageSQL gives the statements that create an empty table which refuses the rows that the target would.
	StageSQL(ctx context.Context, draft StageDraft) ([]string, error)
}

// Swapper is a [Stager] whose tables may be Swappable.
type Swapper interface {
	// Swap renames a table to old, and the stage to the table's name, in one step. It declines if the table is in use.
	Swap(ctx context.Context, table, stage, old string) (swapped bool, err error)
}

// Ties are what a table has to do with other things in its database.
type Ties struct {
	// Referenced says that a foreign key refers to the table, and RefersToItself that one of its own does.
	Referenced, RefersToItself bool
	// Swappable says that nothing is lost if a stage takes the table's name.
	Swappable bool
}

// StageDraft is a stage that is yet to be created.
type StageDraft struct {
	// Stage and Table are SQL. Name is the stage's bare name, which needs no quotes.
	Stage, Table, Name string
	// Columns are those that the job writes, and Key has the quoted names of those that tell rows apart.
	Columns []Column
	Key     []string
	// Distinct says that the stage needs no index to keep the table's primary key unique.
	Distinct bool
	// Unlogged says that a crash of the server may empty the stage.
	Unlogged bool
	// Inside, if set, is a condition that is true for the rows that may be staged, and false for all others.
	Inside string
}

// stage holds a run's rows, beside the target table, until they replace the table's own in one step.
type stage struct {
	// table has the rows, and name is its bare name.
	table, name string
	// ranges has the ranges of keys that a mirror has staged. It is made last, and so shows that the stage is ready.
	ranges string
	// old is the name that the target has after a swap.
	old string
}

func stageOf(plan spec, run string) stage {
	name := fmt.Sprintf("%s%.6x", sqlconn.StagePrefix, sha256.Sum256([]byte(run)))
	table := prefixOf(plan.Ledgers[0]) + name
	return stage{table: table, name: name, ranges: table + "_ranges", old: table + "_old"}
}

func exists(ctx context.Context, s Session, table string) (bool, error) {
	err := probe(ctx, s, table)
	if engine.IsPermanent(err) {
		return false, nil
	}
	return err == nil, err
}

// dropAll drops those of the tables that exist. The fence is nil once the run is over.
func dropAll(ctx context.Context, s Session, fence engine.Fence, tables ...string) error {
	for _, table := range tables {
		found, err := exists(ctx, s, table)
		if found && fence != nil {
			err = fence.Check(ctx)
		}
		if found && err == nil {
			err = s.Exec(ctx, "DROP TABLE "+table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withTable calls use with a session that is set up for the one table whose rows are replaced.
func (w *Writer) withTable(
	ctx context.Context, env *engine.Env, run *engine.Run, plan spec, use func(*applying) error,
) error {
	return w.eachConnection(ctx, env, w.Session, func(_ int, s Session) error {
		t := w.planned(plan)[0]
		table, err := w.describe(ctx, env, s, t, plan, run.Target.Schema)
		if err != nil {
			return err
		}
		a := &applying{
			step:   step{Session: s, fence: run.Fence, run: run.ID, name: applyStep, ledger: plan.Ledgers[0]},
			writer: w, env: env, replacement: *plan.Replacement, stage: stageOf(plan, run.ID),
			table: table, target: t.sql(env, s.Naming()), columns: s.Naming().QuoteAll(w.schemaOf(table).Names()),
		}
		// A stage of ranges is searched once for each few of them, which takes an index.
		a.Distinct = a.Distinct && !run.Target.Ranged
		key, _ := w.replacing()
		return sqlconn.Blame(key, use(a))
	})
}

// createStage does nothing if the stage is ready, since tasks may have filled it.
func (a *applying) createStage(ctx context.Context) error {
	ready, err := exists(ctx, a.Session, a.stage.ranges)
	if ready || err != nil {
		return err
	}
	if err := dropAll(ctx, a.Session, a.fence, a.stage.table); err != nil {
		return err
	}
	draft := StageDraft{
		Stage: a.stage.table, Table: a.target, Name: a.stage.name, Columns: a.table.Columns, Key: a.keyColumns(),
		Distinct: a.Distinct,
		// Only the count of its rows shows such a loss, and upserts leave that unknown.
		Unlogged: a.Locks && !a.table.Upserts,
	}
	if _, where := a.writer.replacing(); where != "" {
		draft.Inside = "CASE WHEN " + enclosed(where) + " THEN 1 ELSE 0 END = 1"
	}
	statements := a.standardStageSQL(draft)
	if stager, ok := a.Session.(Stager); ok {
		statements, err = stager.StageSQL(ctx, draft)
	}
	if err != nil {
		return err
	}
	bound := a.Syntax().Type(engine.Field{Kind: engine.Int64})
	for _, statement := range append(statements, fmt.Sprintf(createRangesSQL, a.stage.ranges, bound)) {
		if err := a.Exec(ctx, statement); err != nil {
			return fmt.Errorf("make a table for the new rows: %w, in: %s", err, statement)
		}
	}
	return nil
}

func (a *applying) standardStageSQL(draft StageDraft) []string {
	statements := []string{fmt.Sprintf(a.Syntax().CopyColumns, draft.Stage, strings.Join(a.columns, ", "), draft.Table)}
	if draft.Key != nil {
		statements = append(statements,
			fmt.Sprintf("CREATE UNIQUE INDEX %s_key ON %s (%s)", draft.Name, draft.Stage,
				strings.Join(draft.Key, ", ")))
	}
	if draft.Inside != "" {
		statements = append(statements, draft.CheckSQL())
	}
	return statements
}

// CheckSQL keeps out the rows that are not Inside.
func (d StageDraft) CheckSQL() string {
	// Some databases want a name that no other constraint in the schema has.
	name := OutsideWhere + "_" + strings.TrimPrefix(d.Name, sqlconn.StagePrefix)
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s)", d.Stage, name, d.Inside)
}

// divert makes a table's Load write to the stage. The rows are still held to the checks of the table's own columns.
func (w *Writer) divert(ctx context.Context, s Session, table *Table, plan spec, st stage) error {
	columns := s.Naming().QuoteAll(w.schemaOf(table).Names())
	staged, err := s.Table(ctx, st.table, columns, w.dialect.Keys, plan.source())
	if err != nil {
		return fmt.Errorf("open the table for the new rows: %w", err)
	}
	key, where := w.replacing()
	target := lastPart(w.tables[0].name)
	reword := func(refusal Refusal) Refusal {
		refusal.Reason = strings.ReplaceAll(refusal.Reason, st.name, target)
		if strings.Contains(strings.ToLower(refusal.Reason), OutsideWhere) {
			refusal.Column, refusal.Reason = "", fmt.Sprintf("the row is outside %s.where: %.200s", key, where)
		}
		return refusal
	}
	table.Sorters = reworded(staged, reword)
	table.Load = func(ctx context.Context, rows []Row) (int, error) {
		kept, err := staged.Load(ctx, rows)
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			*refusal = reword(*refusal)
		}
		return kept, err
	}
	return nil
}

// discardStage ends a run whose rows never got into the table. If it is resumed, all its tasks run again.
func discardStage(ctx context.Context, s Session, run *engine.Run, plan spec, steps map[string]engine.Counts) error {
	if err := run.Fence.Check(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(steps, func(name string, _ engine.Counts) bool { return !isTaskStep(name) })
	if err := forgetSteps(ctx, s, plan.Ledgers[0], run.ID, steps); err != nil {
		return err
	}
	st := stageOf(plan, run.ID)
	return dropAll(ctx, s, run.Fence, st.ranges, st.table)
}

// isApplied reports whether the staged rows have got into the table, given the run's steps in the ledger.
func isApplied(ctx context.Context, s Session, plan spec, run string, steps map[string]engine.Counts) (bool, error) {
	_, applied := steps[applyStep]
	if applied || plan.Replacement.Way != bySwapping {
		return applied, nil
	}
	return exists(ctx, s, stageOf(plan, run).old)
}

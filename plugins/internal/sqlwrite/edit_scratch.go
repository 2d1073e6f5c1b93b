package sqlwrite

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// scratch is a table beside the target, into which rows are loaded so that standard SQL can match them.
// They never outlast the transaction.
type scratch struct {
	*tableEditor
	name string
	rows *Table
	// places has the target's column for each of its own, and columns the quoted names of all the target's.
	places  []int
	columns []string
}

func (e *tableEditor) throughScratch(ctx context.Context, plan spec) (Editor, error) {
	whole, err := e.newScratch(ctx, plan, Besides(nil, len(e.table.Columns)))
	if err != nil || e.key == nil {
		return Editor{Delete: EachRow(whole.deleteOne)}, err
	}
	keys, err := e.newScratch(ctx, plan, e.key)
	return Editor{Delete: keys.delete, Update: whole.update}, err
}

// newScratch creates the table in a session of its own, since that may commit.
func (e *tableEditor) newScratch(ctx context.Context, plan spec, places []int) (*scratch, error) {
	s := e.stream
	t := &scratch{tableEditor: e, places: places, columns: s.Naming().QuoteAll(s.writer.schemaOf(e.table).Names())}
	t.name = fmt.Sprintf("%s%s%.6x", prefixOf(e.table.Ledger), sqlconn.StagePrefix,
		sha256.Sum256(fmt.Append(nil, s.name, e.name, places)))
	own := pickAt(t.columns, places)
	if !slices.Contains(s.scratch, t.name) {
		err := s.writer.eachConnection(ctx, e.env, s.writer.Session, func(_ int, other Session) error {
			if err := dropAll(ctx, other, s.fence, t.name); err != nil {
				return err
			}
			return other.Exec(ctx, fmt.Sprintf(s.Syntax().CopyColumns, t.name, strings.Join(own, ", "), e.name))
		})
		if err != nil {
			return nil, fmt.Errorf("make a table for the changes of %s: %w", e.name, err)
		}
		s.scratch = append(s.scratch, t.name)
	}
	var err error
	t.rows, err = s.Table(ctx, t.name, own, nil, pickAt(plan.source(), places))
	return t, err
}

// Close drops the scratch tables if it can. The next holder drops those that are left.
func (s *stream) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), lingerFor)
	defer cancel()
	if s.scratch != nil && s.rollback(ctx) == nil && s.checkTurn(ctx) == nil {
		_ = dropAll(ctx, s.Session, nil, s.scratch...)
	}
	s.Session.Close()
}

// run loads the rows, counts the target's that match them, and runs a statement.
func (t *scratch) run(ctx context.Context, rows []Row, matches, statement string) (int, error) {
	s := t.stream
	picked, own := engine.BatchOf(pickAt(rows[0].Batch.Columns, t.places)), make([]Row, len(rows))
	for i, row := range rows {
		own[i] = Row{picked, row.Index}
	}
	if _, err := t.rows.Load(ctx, own); err != nil {
		return 0, err
	}
	found, err := s.Query(ctx, "SELECT COUNT(*) FROM "+t.matching(matches))
	if err != nil {
		return 0, err
	}
	if statement != "" {
		err = s.Exec(ctx, statement)
	}
	if judge, ok := s.Session.(Judge); ok && judge.BlamesData(err) {
		return 0, &Refusal{Reason: strings.TrimSpace(err.Error())}
	}
	if err != nil {
		return 0, err
	}
	return sqlconn.Int(found[0][0]), s.Exec(ctx, "DELETE FROM "+t.name)
}

// Judge is a [Session] that can tell whether Exec failed because of the rows' data.
type Judge interface{ BlamesData(err error) bool }

func (t *scratch) matching(matches string) string {
	return t.tableEditor.name + " WHERE EXISTS (SELECT 1 FROM " + t.name + " s WHERE " + matches + ")"
}

func (t *scratch) sameKey(table string) string {
	return Joined(t.key, " AND ", func(i int) string { return table + "." + t.columns[i] + " = s." + t.columns[i] })
}

func (t *scratch) delete(ctx context.Context, rows []Row) (int, error) {
	matches := t.sameKey(t.tableEditor.name)
	return t.run(ctx, rows, matches, "DELETE FROM "+t.matching(matches))
}

func (t *scratch) update(ctx context.Context, rows []Row) (int, error) {
	syntax, statement := t.stream.Syntax(), ""
	assignments := Joined(Besides(t.key, len(t.columns)), ", ", func(i int) string {
		return fmt.Sprintf(syntax.Assign, t.columns[i])
	})
	if assignments != "" {
		statement = fmt.Sprintf(syntax.UpdateFrom, t.tableEditor.name, t.name, t.sameKey("d"), assignments, "1 = 1")
	}
	return t.run(ctx, rows, t.sameKey(t.tableEditor.name), statement)
}

// deleteOne deletes all equal rows and loads the others again, since standard SQL cannot tell them apart.
func (t *scratch) deleteOne(ctx context.Context, row Row) (int, error) {
	matches := Joined(t.places, " AND ", func(i int) string {
		differs := t.stream.Syntax().Differs(t.table.Columns[i].Field)
		return "NOT (" + fmt.Sprintf(differs, t.tableEditor.name+"."+t.columns[i], "s."+t.columns[i]) + ")"
	})
	found, err := t.run(ctx, []Row{row}, matches, "DELETE FROM "+t.matching(matches))
	if err == nil && found > 1 {
		_, err = t.table.Load(ctx, slices.Repeat([]Row{row}, found-1))
	}
	return found, err
}

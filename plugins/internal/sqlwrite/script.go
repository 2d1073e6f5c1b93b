package sqlwrite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

var (
	// setting matches a statement that only sets up the session for those after it.
	setting = regexp.MustCompile(`(?is)^\s*(set|use)\s[^;]*;?\s*$`)
	// takesControl matches a statement after which transactions are the user's own.
	takesControl = regexp.MustCompile(`(?is)^\s*(begin|start|lock|set\s.*autocommit)\b`)
)

// script is preSql or postSql.
type script struct {
	key        string
	statements []string
}

func (w *Writer) scripts() (pre, post script) {
	return script{"preSql", w.PreSQL}, script{"postSql", w.PostSQL}
}

// place is how far a script has come among the statements that no ledger records.
type place struct {
	// Done counts the statements, over all tables, that are behind.
	Done int `json:"done"`
	// Started says that the next one was sent, and may or may not have run.
	Started bool `json:"started,omitempty"`
}

// scriptRun is one planner's go at a script.
type scriptRun struct {
	script
	step
	place place
}

// runScript runs each statement once for each table.
func (w *Writer) runScript(ctx context.Context, env *engine.Env, run *engine.Run, plan spec, sc script) error {
	if len(sc.statements) == 0 {
		return nil
	}
	r := scriptRun{script: sc, step: step{fence: run.Fence, run: run.ID, name: sc.key}}
	note, err := run.Fence.Recall(ctx, sc.key)
	if note != nil {
		err = engine.Permanent(json.Unmarshal(note, &r.place))
	}
	if err != nil {
		return err
	}
	var session []string
	if len(w.tables) > 1 {
		session = w.Session
	}
	return w.eachConnection(ctx, env, session, func(connection int, s Session) error {
		if r.Session, r.ledger = s, plan.Ledgers[connection]; plan.Partial || slices.ContainsFunc(sc.statements, takesControl.MatchString) {
			r.ledger = ""
		}
		for i, t := range w.tables {
			for j := 0; j < len(sc.statements) && t.connection == connection; j++ {
				if err := r.once(ctx, i*len(sc.statements)+j, strings.ReplaceAll(sc.statements[j], "@table", t.sql(env, s.Naming()))); err != nil {
					return sqlconn.Blame(fmt.Sprintf("%s[%d]", sc.key, j), fmt.Errorf("on %s: %w", t.name, err))
				}
			}
		}
		return nil
	})
}

func (r *scriptRun) once(ctx context.Context, index int, statement string) error {
	switch {
	case strings.TrimSpace(statement) == "":
		return nil
	case setting.MatchString(statement):
		return r.Exec(ctx, statement)
	case r.ledger == "" || !r.Syntax().Atomic(statement):
		return r.byIntent(ctx, index, statement)
	}
	r.name = scriptStep(r.key, index)
	err := r.begin(ctx)
	if errors.As(err, new(*engine.AlreadyCommitted)) {
		return nil
	}
	if err == nil {
		err = r.Exec(ctx, statement)
	}
	if err != nil {
		return err
	}
	return r.commit(ctx, engine.Counts{})
}

func (r *scriptRun) byIntent(ctx context.Context, index int, statement string) error {
	switch {
	case index < r.place.Done:
		return nil
	case r.place.Started:
		return engine.Permanent(errors.New("the statement was sent, but whether it ran is unknown: check the database, then run the job again"))
	}
	if err := r.moveTo(ctx, place{Done: index, Started: true}); err != nil {
		return err
	}
	err := r.Exec(ctx, statement)
	switch {
	case err == nil:
		return r.moveTo(ctx, place{Done: index + 1})
	case engine.IsPermanent(err) || errors.Is(err, engine.ErrContended):
		// The server has answered, so the outcome is known.
		return errors.Join(err, r.moveTo(ctx, place{Done: index}))
	}
	return err
}

func (r *scriptRun) moveTo(ctx context.Context, p place) error {
	note, _ := json.Marshal(p) // Plain structs always encode.
	r.place = p
	return r.fence.Remember(ctx, r.key, note)
}

package sqlwrite

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// removal matches a statement that removes rows, and gives the text in which it names its tables.
var removal = regexp.MustCompile(`(?is)\b(?:truncate|delete|drop\s+table)\b(.*?)(?:\bwhere\b|;|$)`)

// Effects makes a Writer an [engine.Declarer]. A dialect whose writeMode upserts without naming keys amends it.
func (w *Writer) Effects() engine.Effects {
	effects := engine.Effects{Upserts: w.dialect.Keys != nil || w.dialect.ByPrimaryKey, Supersedes: len(w.PreSQL) > 0}
	if at := slices.IndexFunc(w.PreSQL, w.removesRows); at >= 0 {
		effects.Clears, effects.ClearedBy = engine.ClearsByStatement, fmt.Sprintf("preSql[%d]", at)
	}
	if key, _ := w.replacing(); key != "" {
		effects.Clears, effects.ClearedBy, effects.Supersedes = engine.ClearsUnsent, key, true
	}
	return effects
}

func (w *Writer) removesRows(statement string) bool {
	for _, match := range removal.FindAllStringSubmatch(statement, -1) {
		isNamed := func(t target) bool { return sqlconn.NamesTable(match[1], lastPart(t.name)) }
		if slices.ContainsFunc(w.tables, isNamed) {
			return true
		}
	}
	return false
}

// delivery names none for a table that is yet to be made, or where a task that left rows is not tried again.
func (w *Writer) delivery(plan spec, target *engine.Target) engine.Delivery {
	switch {
	case target.Pending():
	case plan.Replacement != nil:
		return engine.Staged
	case !plan.Partial:
		return engine.InTransaction
	case target.Upserts && w.Effects().Upserts:
		return engine.IdempotentByKey
	}
	return ""
}

// identity names the first table and its database, and counts the others.
func (w *Writer) identity() string {
	identity := w.tables[0].name + " in " + sqlconn.Redact(w.Connection[0].JdbcURL)
	if use := w.Connection[0].Use; use != "" {
		identity = w.tables[0].name + " in connection " + use
	}
	if more := len(w.tables) - 1; more > 0 {
		identity += fmt.Sprintf(" and %d more", more)
	}
	return identity
}

// isEmpty is false where the login may not read the table, or the server does not take the question.
func isEmpty(ctx context.Context, s Session, table string) (bool, error) {
	rows, err := s.Query(ctx, "SELECT CASE WHEN EXISTS (SELECT 1 FROM "+table+") THEN 1 ELSE 0 END")
	if engine.IsPermanent(err) {
		return false, nil
	}
	return err == nil && sqlconn.Int(rows[0][0]) == 0, err
}

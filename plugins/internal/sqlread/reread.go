package sqlread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

const (
	// keysPerTask stays within Oracle's longest list, and the depth of expressions that SQLite takes.
	keysPerTask = 500
	// conditionBytes and maxKeyValueBytes keep a split's Spec within its bound.
	conditionBytes   = 64 << 10
	maxKeyValueBytes = 8 << 10
)

var distinctFirst = regexp.MustCompile(`(?i)^\s*distinct\b`)

// rowKey tells the rows of a part apart. It has no columns if nothing does.
type rowKey struct {
	engine.Backlog
	columns []KeyColumn
}

func (k rowKey) selected() (columns []string) {
	for i, column := range k.columns {
		columns = append(columns, fmt.Sprintf("%s AS dray_key_%d", column.Selected, i))
	}
	return columns
}

// addBacklog has a part's tasks read each row's key, and gives it the conditions for its dirty rows of earlier runs.
// passed matches the rows that lie before the run's window.
func (c *increment) addBacklog(ctx context.Context, s Session, p part, source, passed string) (part, error) {
	key, err := c.rowKey(ctx, s, p)
	if err != nil {
		return p, err
	}
	p.keyColumns = key.selected()
	if earlier := c.env.Backlogs[cmp.Or(c.formerName(p), source)]; passed != "" && key.SameKey(earlier) {
		key.Keys = earlier.Keys
	}
	c.src.Rereads = append(c.src.Rereads, engine.Reread{Source: source, Backlog: key.Backlog})
	for left := key.Keys; len(left) > 0; {
		condition, taken, err := key.matchFirst(left)
		if err != nil {
			return p, err
		}
		if err := c.checkUnique(ctx, s, p, key, condition); err != nil {
			return p, err
		}
		reread := keyRange{condition: and(condition, passed), label: ", rows that were dirty", rows: int64(taken)}
		p.rereads, left = append(p.rereads, reread), left[taken:]
	}
	if len(key.Keys) > 0 {
		note := fmt.Sprintf("dirty rows of %s that are read again by their keys: %d", p.label, len(key.Keys))
		c.src.Notes = append(c.src.Notes, note)
	}
	return p, nil
}

// rowKey warns if the part has no key that can be used, unless the job names one: that is an error.
func (c *increment) rowKey(ctx context.Context, s Session, p part) (rowKey, error) {
	key, err := c.findKey(ctx, s, p)
	reason, isUnusable := errors.AsType[unusableKey](err)
	switch {
	case engine.IsPermanent(err):
		reason = unusableKey("refuses to give its key (" + err.Error() + ")")
	case !isUnusable:
		return key, err
	}
	if c.Incremental.Key != "" {
		return rowKey{}, engine.BadKey("incremental.key", "cannot be used, since %s %s", p.label, reason)
	}
	c.env.Warnf(`%s %s, so its dirty rows will not be read again: name unique columns in "key" of "incremental"`,
		p.label, reason)
	return rowKey{}, nil
}

// unusableKey says what is the matter with a part.
type unusableKey string

func (u unusableKey) Error() string { return string(u) }

func (c *increment) findKey(ctx context.Context, s Session, p part) (key rowKey, _ error) {
	expressions := c.keyExpressions(s.Naming(), p)
	switch {
	case p.query == "" && distinctFirst.MatchString(c.Column[0]):
		return key, unusableKey("is read with DISTINCT")
	case expressions == nil:
		return key, unusableKey("has no primary key")
	}
	schema, err := s.Describe(ctx, c.selectFrom(p, strings.Join(expressions, "\n, "), ""))
	if err != nil {
		return key, err
	}
	if len(schema) != len(expressions) {
		return key, unusableKey("gives another number of columns for its key")
	}
	for i, field := range schema {
		column, ok := keyColumnOf(s, "("+expressions[i]+")", field)
		if !ok {
			return key, unusableKey("has a key of type " + field.Native)
		}
		key.columns = append(key.columns, column)
		key.Columns, key.Kinds = append(key.Columns, field.Name), append(key.Kinds, field.Kind)
	}
	// Only running a query shows whether the login may read these columns, and whether they go with the job's own.
	p.keyColumns = key.selected()
	_, err = s.Query(ctx, c.query(p, "1 = 0"))
	return key, err
}

func (c *increment) keyExpressions(naming sqlconn.Naming, p part) (expressions []string) {
	if c.Incremental.Key != "" {
		for name := range strings.SplitSeq(c.Incremental.Key, ",") {
			expressions = append(expressions, p.catalog.Expression(naming, strings.TrimSpace(name)))
		}
		return expressions
	}
	return naming.QuoteAll(p.catalog.PrimaryKey())
}

// matchFirst gives a condition for as many of the keys as one task takes.
func (k rowKey) matchFirst(keys []string) (condition string, taken int, _ error) {
	var listed, others []string
	for size := 0; taken < min(len(keys), keysPerTask) && size < conditionBytes; taken++ {
		values, ok := splitKey(keys[taken])
		if !ok || len(values) != len(k.columns) {
			return "", 0, engine.BadKey("incremental", "the stored key %.80q is damaged: "+
				"remove it with `dray jobs watermark --dismiss`", keys[taken])
		}
		match := k.match(values)
		size += len(match)
		if len(values) == 1 && values[0] != nil {
			listed = append(listed, k.columns[0].Literal(*values[0]))
		} else {
			others = append(others, match)
		}
	}
	if listed != nil {
		others = append(others, k.columns[0].Compared+" IN ("+strings.Join(listed, ", ")+")")
	}
	return strings.Join(others, " OR "), taken, nil
}

func (k rowKey) match(values []*string) string {
	terms := make([]string, len(values))
	for i, column := range k.columns {
		terms[i] = column.Compared + " IS NULL"
		if values[i] != nil {
			terms[i] = column.Compared + " = " + column.Literal(*values[i])
		}
	}
	return "(" + strings.Join(terms, " AND ") + ")"
}

// checkUnique refuses a key that a dirty row shares with another, which has landed and would land again.
func (c *increment) checkUnique(ctx context.Context, s Session, p part, key rowKey, condition string) error {
	compared := make([]string, len(key.columns))
	for i, column := range key.columns {
		compared[i] = column.Compared
	}
	query := c.selectFrom(p, "COUNT(*)", condition) + "GROUP BY " + strings.Join(compared,
		", ") + " HAVING COUNT(*) > 1"
	shared, err := s.Query(ctx, query)
	if len(shared) > 0 {
		return engine.BadKey("incremental.key", "several rows of %s have the %s of a dirty one, and would land twice: "+
			"name unique columns, or give it up with `dray jobs watermark "+
			"--dismiss`", p.label, strings.Join(key.Columns, ", "))
	}
	return sqlconn.Blame("incremental.key", err)
}

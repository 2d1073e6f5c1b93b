package mysql

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// foreignKeysSQL gives the columns of the keys to other tables.
const foreignKeysSQL = `SELECT CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME,
	REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE
	WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s AND REFERENCED_TABLE_NAME <> TABLE_NAME
	ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION`

// foreignKey is one whose parents are looked up before the rows are written. InnoDB writes a report on each row that
// has no parent, which takes many times as long as to insert it.
type foreignKey struct {
	parent        string
	parentColumns []string
	columns       []int
	// refusal is the server's, which is the same for each row.
	refusal *sqlwrite.Refusal
}

// learnKeys takes up the foreign keys that many of these rows have broken.
func (s *sorter) learnKeys(ctx context.Context, verdicts []verdict) error {
	const worthwhileShare = 50
	// A trigger may change the key. In the other modes, a duplicate need not have a parent.
	if s.mayTrigger || s.mode != modeInsert && s.mode != modeReplace {
		return nil
	}
	orphans := map[string]int{}
	for _, v := range verdicts {
		if v.number == errorNoParent {
			orphans[v.refusal.Reason]++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(orphans)) {
		if orphans[reason] < len(verdicts)/worthwhileShare || slices.Contains(s.learned, reason) {
			continue
		}
		s.learned = append(s.learned, reason)
		if err := s.learnKey(ctx, reason); err != nil && !isRefusal(err) {
			return err
		}
	}
	return nil
}

func (s *sorter) learnKey(ctx context.Context, reason string) error {
	database, name := s.literalNames()
	_, rows, err := s.query(ctx, fmt.Sprintf(foreignKeysSQL, database, name))
	key := foreignKey{refusal: &sqlwrite.Refusal{Reason: reason}}
	for _, row := range rows {
		text := func(i int) string { return sqlconn.Text(row[i]) }
		if !strings.Contains(reason, "CONSTRAINT "+quoteName(text(0))) {
			continue
		}
		at := slices.IndexFunc(s.columns, func(c sqlwrite.Column) bool { return c.Name == text(1) })
		if at < 0 || !s.isStoredAsSent(at) {
			return nil
		}
		key.parent, key.columns = quoteName(text(2))+"."+quoteName(text(3)), append(key.columns, at)
		key.parentColumns = append(key.parentColumns, quoteName(text(4)))
	}
	if key.columns != nil {
		s.keys = append(s.keys, key)
	}
	return err
}

func (s *sorter) isStoredAsSent(column int) bool {
	c := s.columns[column]
	isInteger := (c.Kind == engine.Int64 || c.Kind == engine.Uint64) && strings.Contains(c.Native, "int")
	return isInteger || strings.HasPrefix(c.Native, "varchar") || strings.HasPrefix(c.Native, "char")
}

// appendKey gives nil for a key that is left to the server: NULL needs no parent, 0 may be given an id, and spaces at
// the end may be cut.
func (s *sorter) appendKey(b []byte, key foreignKey, row sqlwrite.Row) []byte {
	for _, i := range key.columns {
		values, e := &row.Batch.Columns[i], &s.encoders[i]
		switch {
		case values.IsNull(row.Index):
			return nil
		case e.form == asText && !bytes.HasSuffix(values.BytesAt(row.Index), []byte(" ")):
			b = append(e.appendLiteral(b, values, row.Index), ',')
		case e.form != asText && values.Ints[row.Index] != 0:
			b = append(e.print(b, values, row.Index), ',')
		default:
			return nil
		}
	}
	return b[:len(b)-1]
}

// foreseeOrphans refuses the rows that surely have no parent. It drops a key whose table the login may not read.
func (s *sorter) foreseeOrphans(ctx context.Context, rows []sqlwrite.Row, refused []*sqlwrite.Refusal) error {
	const mostAsked = 1000
	for k, key := range s.keys {
		users := map[string][]int{}
		var b []byte
		for n, row := range rows {
			if b = s.appendKey(b[:0], key, row); b != nil && refused[n] == nil {
				users[string(b)] = append(users[string(b)], n)
			}
		}
		for asked := range slices.Chunk(slices.Sorted(maps.Keys(users)), mostAsked) {
			missing, err := s.missingParents(ctx, key, asked)
			if isRefusal(err) {
				s.keys = slices.Delete(s.keys, k, k+1)
				return nil
			} else if err != nil {
				return err
			}
			for _, value := range missing {
				for _, n := range users[value] {
					refused[n] = key.refusal
				}
			}
		}
	}
	return nil
}

// missingParents asks twice, since a collation may match a key to a parent that is spelled in another way.
func (s *sorter) missingParents(ctx context.Context, key foreignKey, asked []string) ([]string, error) {
	found, err := s.findParents(ctx, key, asked)
	missing := slices.DeleteFunc(slices.Clone(asked), func(value string) bool { return found[value] })
	if err != nil || len(found) == 0 || len(missing) == 0 {
		return missing, err
	}
	found, err = s.findParents(ctx, key, missing)
	if len(found) > 0 {
		return nil, err
	}
	return missing, err
}

// findParents locks as the server's own check does, and so sees past the transaction's snapshot.
func (s *sorter) findParents(ctx context.Context, key foreignKey, asked []string) (map[string]bool, error) {
	sql := fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE (%[1]s) IN ((%[3]s)) LOCK IN SHARE MODE",
		strings.Join(key.parentColumns, ", "), key.parent, strings.Join(asked, "),("))
	if len(sql) > s.room() {
		return nil, engine.Permanent(fmt.Errorf("%d keys are too long to look up", len(asked)))
	}
	_, rows, err := s.query(ctx, sql)
	found := make(map[string]bool, len(rows))
	for _, row := range rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = sqlconn.Text(value); s.encoders[key.columns[i]].form == asText {
				values[i] = "'" + string(appendEscaped(nil, []byte(values[i]))) + "'"
			}
		}
		found[strings.Join(values, ",")] = true
	}
	return found, err
}

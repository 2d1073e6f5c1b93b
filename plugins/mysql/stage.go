package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

var (
	_ sqlwrite.Stager  = (*writeSession)(nil)
	_ sqlwrite.Swapper = (*writeSession)(nil)
)

const (
	referencesSQL = `SELECT COUNT(*), SUM(CONSTRAINT_SCHEMA = %s AND TABLE_NAME = %s)
		FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE UNIQUE_CONSTRAINT_SCHEMA = %[1]s
			AND REFERENCED_TABLE_NAME = %[2]s`
	// unlikeSQL counts what CREATE TABLE LIKE leaves out or names anew.
	unlikeSQL = `SELECT (SELECT COUNT(*) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %s
		AND EVENT_OBJECT_TABLE = %s)
		+ (SELECT COUNT(*) FROM information_schema.TABLE_CONSTRAINTS WHERE TABLE_SCHEMA = %[1]s AND TABLE_NAME = %[2]s
			AND CONSTRAINT_TYPE NOT IN ('PRIMARY KEY', 'UNIQUE'))
		+ (SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = %[1]s AND TABLE_NAME = %[2]s
			AND (TABLE_TYPE <> 'BASE TABLE' OR CREATE_OPTIONS LIKE '%%DIRECTORY%%'))`
	// privilegesSQL counts those that it takes to rename a table, and to see that it has no trigger.
	privilegesSQL = `SELECT COUNT(DISTINCT PRIVILEGE_TYPE) FROM (
			SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES
			UNION ALL SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES
				WHERE %s LIKE TABLE_SCHEMA
		) granted WHERE REPLACE(GRANTEE, CHAR(39 USING utf8), '') = CURRENT_USER()
			AND PRIVILEGE_TYPE IN ('TRIGGER', 'ALTER', 'DROP')`
	privilegesToSwap = 3
)

func (s *writeSession) Ties(ctx context.Context, table string) (ties sqlwrite.Ties, _ error) {
	schema, bare := naming().Qualified(table)
	database, name := s.database(schema), s.Literal(bare)
	var counts []int
	for _, query := range []string{
		fmt.Sprintf(referencesSQL, database, name), fmt.Sprintf(unlikeSQL, database, name),
		fmt.Sprintf(privilegesSQL, database),
	} {
		rows, err := s.Query(ctx, query)
		if err != nil {
			return ties, err
		}
		for _, value := range rows[0] {
			counts = append(counts, sqlconn.Int(value))
		}
	}
	ties.Referenced, ties.RefersToItself = counts[0] > 0, counts[1] > 0
	ties.Swappable = !ties.Referenced && counts[2] == 0 && counts[3] == privilegesToSwap
	return ties, nil
}

func (s *writeSession) StageSQL(ctx context.Context, draft sqlwrite.StageDraft) ([]string, error) {
	statements := []string{"CREATE TABLE " + draft.Stage + " LIKE " + draft.Table}
	if draft.Inside == "" {
		return statements, nil
	}
	version, err := s.ask(ctx, "VERSION()")
	if err != nil {
		return nil, err
	}
	if strings.Contains(version[0], "MariaDB") {
		return append(statements, draft.CheckSQL()), nil
	}
	// MySQL ignores CHECK before 8.0.16.
	return append(statements, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s tinyint AS (IF(%s, 1, NULL)) STORED NOT NULL",
		draft.Stage, sqlwrite.OutsideWhere, draft.Inside)), nil
}

// Swap waits only briefly for the transactions that use the table, since new readers queue behind a rename that waits.
func (s *writeSession) Swap(ctx context.Context, table, stage, old string) (swapped bool, _ error) {
	if err := s.Exec(ctx, "SET SESSION lock_wait_timeout = 2"); err != nil {
		return false, err
	}
	err := s.Exec(ctx, fmt.Sprintf("RENAME TABLE %s TO %s, %s TO %[1]s", table, old, stage))
	if hasNumber(err, errorLockTimeout) {
		return false, s.Exec(ctx, "SET SESSION lock_wait_timeout = DEFAULT")
	}
	return err == nil, err
}

// hasLongKey reports whether the primary key may be longer than about 1,000 bytes.
// In a table that has such a key, an UPDATE with a join makes MySQL 5.7 store garbage, without an error.
func hasLongKey(definitions []map[string]string) bool {
	const safeBytes, bytesOfNumber, bytesPerCharacter = 900, 32, 4
	size := 0
	for _, definition := range definitions {
		if definition["key"] != "PRI" {
			continue
		}
		name, rest, _ := strings.Cut(definition["type"], "(")
		length, _ := strconv.Atoi(strings.TrimSuffix(rest, ")")) // It is used only for the types that have one.
		switch {
		case strings.HasSuffix(name, "text") || strings.HasSuffix(name, "blob"):
			return true
		case strings.HasSuffix(name, "char") || strings.HasSuffix(name, "binary"):
			size += bytesPerCharacter * length
		default:
			size += bytesOfNumber
		}
	}
	return size > safeBytes
}

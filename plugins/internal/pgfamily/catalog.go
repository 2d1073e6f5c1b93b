package pgfamily

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// mayCommit matches statements that commit by themselves, or refuse to run in a transaction.
var mayCommit = regexp.MustCompile(`(?i)\b(vacuum|concurrently|call|begin|commit|rollback|end\s*(;|$)|database|tablespace|system|subscription|reindex|cluster|discard|add\s+value)\b|\bdo\s*(\$|'|language)`)

// Catalog is the part of a session that knows names and tables. Its SQL is within what PostgreSQL 9.2 had.
type Catalog struct{}

func (Catalog) Naming() sqlconn.Naming {
	return sqlconn.Naming{Open: `"`, Close: `"`, Fold: strings.ToLower}
}

// TablesSQL leaves out the tables whose rows are also read through a parent.
func (Catalog) TablesSQL(schema string) string {
	where := "current_schema()"
	if schema != "" {
		where = Literal(schema)
	}
	return `SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND NOT EXISTS (SELECT 1 FROM pg_inherits WHERE inhrelid = c.oid) AND nspname = ` + where
}

func (Catalog) FactsSQL(table string) string {
	return `SELECT attname, CASE WHEN atttypid IN (1042, 1043) THEN atttypmod - 4 END, CASE WHEN attnotnull THEN 1 ELSE 0 END,
		(SELECT n + 1 FROM pg_index, generate_series(0, 31) n WHERE indisprimary AND indrelid = attrelid AND indkey[n] = attnum)
		FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid = ` + Literal(table) + "::regclass"
}

// Syntax is a writer's.
func Syntax() sqlwrite.Syntax {
	syntax := sqlwrite.Standard()
	// A deferred constraint would fail the commit, with no row to blame.
	syntax.Begin, syntax.Type = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE", typeOf
	syntax.Atomic = func(statement string) bool { return !mayCommit.MatchString(statement) }
	return syntax
}

func typeOf(f engine.Field) string {
	switch precision, scale := sqlwrite.Digits(f); {
	case f.Kind == engine.Text && slices.Contains([]string{"uuid", "json", "jsonb"}, f.Native):
		return f.Native
	case f.Kind == engine.Text:
		return sqlwrite.Sized(f, "varchar(%d)", "text", 10<<20, 0)
	case precision > 0 && f.Kind != engine.Integer:
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case sqlwrite.IsSmallInteger(f):
		return "integer"
	}
	return cmp.Or(map[engine.Kind]string{
		engine.Bytes: "bytea", engine.Bool: "boolean", engine.Int64: "bigint", engine.Float32: "real", engine.Float64: "double precision",
		engine.Date: "date", engine.Time: "time", engine.Timestamp: "timestamp", engine.Instant: "timestamptz",
	}[f.Kind], "numeric")
}

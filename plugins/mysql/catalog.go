package mysql

import (
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

func (*conn) Naming() sqlconn.Naming { return naming() }

func (c *conn) database(name string) string {
	if name == "" {
		return "DATABASE()"
	}
	return c.Literal(name)
}

func (c *conn) TablesSQL(schema string) string {
	return "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND TABLE_SCHEMA = " + c.database(schema)
}

// FactsSQL names the table in each part, since older servers would otherwise open them all.
func (c *conn) FactsSQL(table string) string {
	schema, name := naming().Qualified(table)
	return fmt.Sprintf(`SELECT c.COLUMN_NAME, IF(DATA_TYPE IN ('char', 'varchar', 'binary', 'varbinary', 'enum', 'set'), CHARACTER_MAXIMUM_LENGTH, 0), IS_NULLABLE = 'NO',
		(SELECT SEQ_IN_INDEX FROM information_schema.STATISTICS s WHERE s.TABLE_SCHEMA = %s AND s.TABLE_NAME = %s AND INDEX_NAME = 'PRIMARY' AND s.COLUMN_NAME = c.COLUMN_NAME)
		FROM information_schema.COLUMNS c WHERE c.TABLE_SCHEMA = %[1]s AND c.TABLE_NAME = %[2]s`, c.database(schema), c.Literal(name))
}

func (*writeSession) Syntax() sqlwrite.Syntax {
	syntax := sqlwrite.Standard()
	syntax.MoveSavepoint, syntax.Atomic, syntax.Type = syntax.Savepoint, atomic.MatchString, typeOf
	// In another collation, keys that differ in case or accents would collide.
	syntax.TableOptions = " ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	syntax.CreateLedger += " ENGINE=InnoDB CHARACTER SET ascii"
	return syntax
}

// typeOf keeps varchars short, since together they must fit a row's 64 KiB.
func typeOf(f engine.Field) string {
	const longestVarchar = 255
	switch precision, scale := sqlwrite.Digits(f); {
	case f.Native == "uuid":
		return "char(36)"
	case f.Kind == engine.Text:
		return sqlwrite.Sized(f, "varchar(%d)", "longtext", longestVarchar+min(f.Key, 1)*257, longestVarchar)
	case f.Kind == engine.Bytes:
		return sqlwrite.Sized(f, "varbinary(%d)", "longblob", 4*longestVarchar, longestVarchar)
	case f.Kind == engine.Uint64:
		return "bigint unsigned"
	case precision > 0 && precision <= 65 && scale <= 30:
		return fmt.Sprintf("decimal(%d,%d)", precision, scale)
	case sqlwrite.IsSmallInteger(f):
		return "int"
	case f.Kind == engine.Instant && f.Native == "timestamp": // Only MySQL's own are sure to lie between 1970 and 2038.
		return "timestamp(6) NULL DEFAULT NULL"
	}
	return map[engine.Kind]string{
		engine.Decimal: "decimal(65,30)", engine.Bool: "bit(1)", engine.Int64: "bigint", engine.Float32: "float", engine.Float64: "double",
		engine.Date: "date", engine.Time: "time(6)", engine.Timestamp: "datetime(6)", engine.Instant: "datetime(6)",
	}[f.Kind]
}

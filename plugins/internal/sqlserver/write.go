package sqlserver

import (
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqldriver"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

var (
	mayCommit = regexp.MustCompile(`(?i)\b(exec|execute|begin|commit|rollback|database|backup|restore|reconfigure|dbcc|fulltext)\b`)
	guid      = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

func (*Session) Syntax() sqlwrite.Syntax {
	return sqlwrite.Syntax{
		Begin: "BEGIN", Savepoint: "SAVE TRANSACTION dray", MoveSavepoint: "SAVE TRANSACTION dray", Type: typeOf,
		// A rollback uses the savepoint up, and the next would go back to an earlier one of the same name.
		Undo:   "ROLLBACK TRANSACTION dray; SAVE TRANSACTION dray",
		Atomic: func(statement string) bool { return !mayCommit.MatchString(statement) },
		CreateLedger: "CREATE TABLE %s (run nvarchar(64) NOT NULL, step nvarchar(32) NOT NULL, counts nvarchar(1000) NULL, " +
			"started datetime2 NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (run, step))",
		// The union keeps an identity column from being one in the copy.
		CopyColumns: "SELECT %[2]s INTO %[1]s FROM %[3]s WHERE 1 = 0 UNION ALL SELECT %[2]s FROM %[3]s WHERE 1 = 0",
		UpdateFrom:  "UPDATE d SET %[4]s FROM %[1]s d JOIN %[2]s s ON %[3]s WHERE %[5]s",
		Assign:      "%s = s.%[1]s", UpdatesKeys: true, Differs: differs, Tied: tied,
	}
}

func tied(c sqlconn.Conn, table string) string {
	return fmt.Sprintf(`SELECT (SELECT COUNT(*) FROM sys.triggers WHERE parent_id = OBJECT_ID(%s))
		+ (SELECT COUNT(*) FROM sys.foreign_keys
			WHERE OBJECT_ID(%[1]s) IN (parent_object_id, referenced_object_id))`, c.Literal(table))
}

// differs compares text as bytes, since = ignores trailing spaces and, in most collations, case.
func differs(f engine.Field) string {
	form := "CAST(%s AS varbinary(max))"
	if f.Kind == engine.Text {
		form = "CAST(CAST(%s AS nvarchar(max)) AS varbinary(max))"
	}
	return "NOT EXISTS (SELECT " + form + " INTERSECT SELECT " + form + ")"
}

func typeOf(f engine.Field) string {
	switch precision, scale := sqlwrite.Digits(f); {
	case f.Native == "uuid":
		return "uniqueidentifier"
	case f.Kind == engine.Text:
		f.Length *= 2 // A character may take two of its units.
		if f.Key > 0 {
			return sqlwrite.Sized(f, "nvarchar(%d)", "", 450, 450) + " COLLATE Latin1_General_BIN2"
		}
		return sqlwrite.Sized(f, "nvarchar(%d)", "nvarchar(max)", 4000, 0)
	case f.Kind == engine.Bytes:
		return sqlwrite.Sized(f, "varbinary(%d)", "varbinary(max)", 8000, 900)
	case precision > 0 && precision <= 38:
		return fmt.Sprintf("decimal(%d,%d)", precision, scale)
	case f.Kind == engine.Decimal:
		return "nvarchar(200)" // No number type has its digits.
	case sqlwrite.IsSmallInteger(f):
		return "int"
	}
	return plainType(f.Kind)
}

func plainType(kind engine.Kind) string {
	return map[engine.Kind]string{
		engine.Bytes: "varbinary(max)", engine.Bool: "bit", engine.Int64: "bigint", engine.Float32: "real", engine.Float64: "float",
		engine.Date: "date", engine.Time: "time(7)", engine.Timestamp: "datetime2(7)", engine.Instant: "datetimeoffset(7)",
	}[kind]
}

func (s *Session) MayUseLedger(ctx context.Context, table *sqlwrite.Table) (bool, error) {
	schema, _ := s.Naming().Qualified(table.Ledger)
	return s.MayUse(ctx, table.Ledger, "SELECT HAS_PERMS_BY_NAME(DB_NAME(), 'DATABASE', 'CREATE TABLE') * "+
		"HAS_PERMS_BY_NAME(COALESCE(NULLIF("+s.Literal(schema)+", N''), SCHEMA_NAME()), 'SCHEMA', 'ALTER')")
}

// loader writes rows to one table.
type loader struct {
	*Session
	sqldriver.Layout
	described []column
	// stage is the session's table to which rows are bulk-copied, to be inserted or merged from there.
	// Straight into a varchar, the driver would send UTF-8 as the column's own code page.
	stage string
}

func (s *Session) Table(ctx context.Context, name string, wanted, keys []string, _ engine.Schema) (*sqlwrite.Table, error) {
	columns, err := s.columns(ctx, "SELECT * FROM "+name)
	if err != nil {
		return nil, err
	}
	l, err := s.newLoader(name, columns, wanted, keys)
	if err != nil {
		return nil, err
	}
	return l.table(), nil
}

func (l *loader) table() *sqlwrite.Table {
	load := func(ctx context.Context, rows []sqlwrite.Row) error {
		return l.InGroups(rows, len(rows), func(rows []sqlwrite.Row) error { return l.load(ctx, rows) })
	}
	table := l.Target(l.Layout, "bulk copy, through a temporary table", load)
	if l.Fixed != nil {
		table.InsertHead = l.identitiesOnSQL() + "; INSERT INTO " + l.Into()
	}
	return table
}

func (s *Session) newLoader(name string, columns []column, wanted, keys []string) (l *loader, err error) {
	var all []sqlwrite.Column
	for _, c := range columns {
		all = append(all, c.checked())
	}
	l = &loader{Session: s}
	if l.Layout, err = sqldriver.NewLayout(s.Naming(), name, all, wanted, keys); err != nil {
		return nil, err
	}
	for i, at := range l.Picked {
		if columns[at].identity {
			l.Fixed = append(l.Fixed, i)
		}
		if c := columns[at]; c.computed || c.Native == "timestamp" {
			return nil, engine.BadKey("column", "%s is filled by the server: list the others, on both sides", c.Name)
		}
		l.described = append(l.described, columns[at])
	}
	// A session may write many tables, and only those with the same types can share one.
	l.stage = fmt.Sprintf("#dray_%.8x", sha256.Sum256([]byte(l.stagedColumns())))
	return l, nil
}

// checked finds beforehand the values whose conversion would end the whole transaction.
func (c column) checked() sqlwrite.Column {
	target := sqlwrite.Column{Field: c.Field}
	refuse := func(check sqlwrite.Check) { target.Refuse = append(target.Refuse, check) }
	switch c.Kind {
	case engine.Int64:
		if bounds, small := map[string][2]int64{"tinyint": {0, 255}, "smallint": {math.MinInt16, math.MaxInt16}, "int": {math.MinInt32, math.MaxInt32}}[c.Native]; small {
			refuse(sqlwrite.Between(bounds[0], bounds[1], c.Native))
		}
	case engine.Float32, engine.Float64:
		refuse(sqlwrite.Finite(c.Native))
	case engine.Decimal:
		refuse(sqldriver.WholeDigits(c.Precision-c.Scale, c.Native))
		target.Warn = append(target.Warn, sqlwrite.FractionDigits(c.Scale, c.Native))
	case engine.Time:
		refuse(sqlwrite.Between(0, int64(24*time.Hour)-1, c.Native))
	case engine.Date, engine.Timestamp, engine.Instant:
		refuse(sqldriver.Years(max(map[string]int{"datetime": 1753, "smalldatetime": 1900}[c.Native], 1), c.Kind, c.Native))
	case engine.Text:
		if c.Native == "uuid" {
			refuse(func(values *engine.Column, row int) string {
				if !guid.Match(values.BytesAt(row)) {
					return fmt.Sprintf("%.64q is not a GUID", values.BytesAt(row))
				}
				return ""
			})
		} else if c.maxChars() > 0 {
			refuse(sqlwrite.MaxChars(c.maxChars(), c.Native))
		}
	}
	switch {
	case c.Native == "smalldatetime":
		target.Warn = append(target.Warn, wholeMinutes)
	case c.Native == "datetime":
		target.Warn = append(target.Warn, sqlwrite.SecondDigits(2, c.Native)) // It counts 300ths of a second.
	case c.Kind > engine.Date:
		target.Warn = append(target.Warn, sqlwrite.SecondDigits(c.digits, c.Native))
	}
	return target
}

func wholeMinutes(values *engine.Column, row int) string {
	if values.Ints[row]%60 != 0 || values.Nanos[row] != 0 {
		return "seconds are rounded off to fit smalldatetime"
	}
	return ""
}

// maxChars is 0 for a column that states no length.
func (c column) maxChars() int {
	switch c.Native {
	case "char", "varchar":
		return max(c.bytes, 0)
	case "nchar", "nvarchar":
		return max(c.bytes, 0) / 2
	}
	return 0
}

// staged is the type in which a column waits. Decimals are text, which the server rounds and the driver would refuse.
func (c column) staged() string {
	text := "nvarchar(max)"
	if c.Kind == engine.Decimal || c.Native == "uuid" || c.maxChars() > 0 && c.maxChars() <= 2000 {
		text = "nvarchar(4000)" // A character may take two of its units.
	}
	switch {
	case c.Kind != engine.Text && c.Kind != engine.Decimal:
		return plainType(c.Kind)
	case c.collation != "":
		return text + " COLLATE " + c.collation
	}
	return text
}

func stagedName(i int) string { return fmt.Sprint("c", i) }

func (l *loader) stagedColumns() string {
	return l.List(func(i int) string { return stagedName(i) + " " + l.described[i].staged() + " NULL" })
}

// stageSQL creates the table again if a return to the savepoint has dropped it.
func (l *loader) stageSQL() string {
	return fmt.Sprintf("IF OBJECT_ID('tempdb..%s') IS NULL CREATE TABLE %[1]s (%s) ELSE TRUNCATE TABLE %[1]s",
		l.stage, l.stagedColumns())
}

// lossSQL finds a column whose code page would turn a character into another. It is empty if none can.
func (l *loader) lossSQL() string {
	var cases []string
	for i, c := range l.described {
		if slices.Contains([]string{"char", "varchar", "text"}, c.Native) {
			cases = append(cases, fmt.Sprintf("WHEN CONVERT(nvarchar(max), CONVERT(varchar(max), c%d)) <> c%[1]d COLLATE Latin1_General_BIN2 THEN %d", i, i+1))
		}
	}
	if cases == nil {
		return ""
	}
	return "SELECT MAX(CASE " + strings.Join(cases, " ") + " ELSE 0 END) FROM " + l.stage
}

func (l *loader) moveSQL() string {
	if l.Keys != nil {
		return l.Merge(l.Layout.Table+" WITH (HOLDLOCK)", l.stage, "") + ";"
	}
	return "INSERT INTO " + l.Into() + " SELECT " + l.List(stagedName) + " FROM " + l.stage
}

// allowIdentities lets the table take the job's own. The server allows that for one table of a session at a time.
func (l *loader) allowIdentities(ctx context.Context) error {
	if l.Fixed == nil || l.identityTable == l.Layout.Table {
		return nil
	}
	if l.identityTable != "" {
		if err := l.Exec(ctx, "SET IDENTITY_INSERT "+l.identityTable+" OFF"); err != nil {
			return err
		}
	}
	l.identityTable = l.Layout.Table
	err := l.Exec(ctx, l.identitiesOnSQL())
	if err != nil {
		l.identityTable = ""
	}
	return err
}

func (l *loader) identitiesOnSQL() string { return "SET IDENTITY_INSERT " + l.Layout.Table + " ON" }

func value(row sqlwrite.Row, i int) driver.Value {
	switch c := &row.Batch.Columns[i]; {
	case c.IsNull(row.Index) || c.Kind < engine.Date:
		return sqldriver.Value(row, i)
	case c.Kind == engine.Date:
		return time.Unix(c.Ints[row.Index]*86_400, 0).UTC()
	case c.Kind == engine.Time:
		return time.Unix(0, c.Ints[row.Index]).UTC()
	default:
		return time.Unix(c.Ints[row.Index], int64(c.Nanos[row.Index])).UTC()
	}
}

func (l *loader) load(ctx context.Context, rows []sqlwrite.Row) error {
	if err := l.Exec(ctx, l.stageSQL()); err != nil {
		return err
	}
	err := l.Call(ctx, func() error {
		bulk := l.Driver.(*mssql.Conn).CreateBulkContext(ctx, l.stage, strings.Split(l.List(stagedName), ", "))
		bulk.Options.KeepNulls = true
		values := make([]any, len(l.Columns))
		for _, row := range rows {
			for i := range values {
				values[i] = value(row, i)
			}
			if err := bulk.AddRow(values); err != nil {
				return err
			}
		}
		_, err := bulk.Done()
		return err
	})
	lossy := 0
	if sql := l.lossSQL(); err == nil && sql != "" {
		lossy, err = l.Count(ctx, sql)
	}
	switch {
	case err != nil:
		return err
	case lossy > 0:
		return &sqlwrite.Refusal{Column: l.Columns[lossy-1].Name, Reason: "the text has a character that the column's code page lacks: make it an nvarchar"}
	}
	return l.move(ctx, len(rows))
}

// move counts by @@ROWCOUNT, since the driver adds in what triggers write, and hears nothing under NOCOUNT.
func (l *loader) move(ctx context.Context, rows int) error {
	err := l.CheckIdentities(ctx, l.Layout, l.stage)
	if err == nil {
		err = l.allowIdentities(ctx)
	}
	if err == nil {
		err = l.Exec(ctx, l.moveSQL())
	}
	if err != nil {
		return err
	}
	// Such a MERGE does not count the rows that were there.
	if l.OnlyAdds() {
		missing, err := l.CountMissing(ctx, l.Layout, l.stage)
		l.Keep(rows - missing)
		return err
	}
	moved, err := l.Count(ctx, "SELECT @@ROWCOUNT")
	l.Keep(moved)
	return err
}

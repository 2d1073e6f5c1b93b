package plugins_test

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sijms/go-ora/v2/network"
	"modernc.org/sqlite"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins/internal/oracle"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqldriver"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
	"github.com/dray-sync/dray/plugins/internal/sqlserver"
)

// These tests give the dialects of Oracle and SQL Server the answers that their manuals describe.
// They show what Dray does with those, and not that a server gives them.

// standIn is a SQLite connection that refuses Dray's subquery with an error of Oracle's, unless code is 0.
type standIn struct {
	driver.Conn
	code int
}

func (c standIn) Prepare(sql string) (driver.Stmt, error) {
	if c.code != 0 && strings.Contains(sql, "dray_query") {
		return nil, &network.OracleError{ErrCode: c.code, ErrMsg: fmt.Sprintf("ORA-%05d", c.code)}
	}
	return c.Conn.Prepare(sql)
}

type standInReader struct {
	sqlread.Reader
	dialect sqlread.Dialect
}

func (r *standInReader) Validate() error { return r.Init(r.dialect) }

// readStandIn reads a query through a dialect's session.
func readStandIn(
	t *testing.T, session func(sqldriver.Conn) sqlread.Session, code int, query, keys string,
) ([][]string, enginetest.Result) {
	dialect := sqlread.Dialect{}
	dialect.Connect = func(context.Context, *engine.Env, sqlconn.Login) (sqlread.Session, error) {
		c, err := new(sqlite.Driver).Open(":memory:")
		return session(sqldriver.Conn{
			Driver: standIn{c, code},
			Judge:  func(error) sqldriver.Fault { return sqldriver.Lasting },
			Field:  func(sqldriver.ColumnType) engine.Field { return engine.Field{Kind: engine.Text} },
		}), err
	}
	m := &enginetest.Memory{}
	plugins := m.With(engine.Plugins{Readers: []engine.Plugin[engine.Reader]{
		{Name: "standinreader", New: func() engine.Reader { return &standInReader{dialect: dialect} }},
	}})
	reader := fmt.Sprintf(`{name: "standinreader", parameter: {username: "u", password: "",
		connection: [{jdbcUrl: "jdbc:sqlite:none", querySql: %q}], %s}}`, query, keys)
	r := enginetest.Run(t, plugins, enginetest.Job(1, reader, ""))
	return m.Written(), r
}

func asOracle(c sqldriver.Conn) sqlread.Session { return &oracle.Session{Conn: c} }

func TestOracleReadsAQueryThatHasOneNameTwice(t *testing.T) {
	const query = "SELECT 'a' AS id, 'b' AS id"
	rows, r := readStandIn(t, asOracle, 918, query, "")
	succeed(t, r)
	wantRows(t, rows, "a|b")
	_, r = readStandIn(t, asOracle, 942, query, "")
	wantError(t, r.Err, "ORA-00942")
}

// describedPlainly spares the stand-in SQL Server's own way to describe a query.
type describedPlainly struct{ *sqlserver.Session }

func (s describedPlainly) Describe(ctx context.Context, query string) (engine.Schema, error) {
	return s.Conn.Describe(ctx, query)
}

func TestTextThatADriverHasDecodedIsNotDecodedAgain(t *testing.T) {
	asSQLServer := func(c sqldriver.Conn) sqlread.Session { return describedPlainly{&sqlserver.Session{Conn: c}} }
	for _, session := range []func(sqldriver.Conn) sqlread.Session{asOracle, asSQLServer} {
		rows, r := readStandIn(t, session, 0, "SELECT '中文'", `mandatoryEncoding: "GBK"`)
		wantWarning(t, succeed(t, r), "mandatoryEncoding is ignored")
		wantRows(t, rows, "中文")
	}
}

// In the model, savepoints of one name pile up, and a rollback uses up the latest.
func TestSQLServerKeepsEarlierRowsThroughRollbacksInARow(t *testing.T) {
	var rows []string
	var savepoints []int
	exec := func(batch string) {
		for statement := range strings.SplitSeq(batch, "; ") {
			switch last := len(savepoints) - 1; {
			case statement == "SAVE TRANSACTION dray":
				savepoints = append(savepoints, len(rows))
			case statement == "ROLLBACK TRANSACTION dray" && last >= 0:
				rows, savepoints = rows[:savepoints[last]], savepoints[:last]
			default:
				t.Fatalf("the server refuses %s", statement)
			}
		}
	}
	syntax := new(sqlserver.Session).Syntax()
	exec(syntax.Savepoint)
	for _, row := range []string{"a", "b", "dirty", "dirty", "c", "dirty"} {
		rows = append(rows, row)
		if row == "dirty" {
			exec(syntax.Undo)
		} else {
			exec(syntax.MoveSavepoint)
		}
	}
	if !slices.Equal(rows, []string{"a", "b", "c"}) {
		t.Errorf("the table has %q", rows)
	}
}

package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

var (
	selectWord    = regexp.MustCompile(`(?i)\bselect\b`)
	givesRowsLate = regexp.MustCompile(`(?i)^\s*(call|show|desc|describe|explain)\b`)
)

// Reader returns mysqlreader.
func Reader() engine.Plugin[engine.Reader] {
	return engine.Plugin[engine.Reader]{
		Name: "mysqlreader", Summary: "Reads tables or queries from MySQL and MariaDB.",
		New: func() engine.Reader { return &reader{} }, Systems: []string{"mysql"},
	}
}

type reader struct {
	sqlread.Reader
	CheckSlave bool `json:"checkSlave" help:"Passes over a read-only jdbcUrl whose replication has stopped or has not yet reached today."`
}

func (r *reader) Validate() error {
	return r.Init(sqlread.Dialect{
		Connect: r.connect, OpenLog: openLog,
	})
}

func (r *reader) connect(ctx context.Context, env *engine.Env, login sqlconn.Login) (sqlread.Session, error) {
	c, err := connect(ctx, env, login)
	if err != nil {
		return nil, err
	}
	// By default the server hangs up on a reader that its writer holds up for a minute.
	err = c.tryExec(ctx, "SET SESSION net_write_timeout = 86400")
	if err == nil && r.CheckSlave {
		err = c.checkReplica(ctx)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("%s: %w", sqlconn.Redact(login.URL), err)
	}
	return c, nil
}

// isRefusal tells that the server, which is still there, will not do a thing.
func isRefusal(err error) bool {
	return errors.As(err, new(*gomysql.MySQLError)) && engine.IsPermanent(err)
}

// tryExec is for settings that a proxy or a login may lack.
func (c *conn) tryExec(ctx context.Context, sql string) error {
	if err := c.Exec(ctx, sql); !isRefusal(err) {
		return err
	}
	return nil
}

func (c *conn) checkReplica(ctx context.Context) error {
	rows, err := c.Query(ctx, "SELECT @@read_only, TIMESTAMPDIFF(SECOND, CURDATE(), NOW())")
	if err != nil || slices.Contains([]string{"0", "OFF"}, sqlconn.Text(rows[0][0])) {
		return err
	}
	sinceMidnight, _ := strconv.Atoi(sqlconn.Text(rows[0][1])) // It is always a number.
	status, err := c.queryByName(ctx, "SHOW REPLICA STATUS")
	if isRefusal(err) {
		status, err = c.queryByName(ctx, "SHOW SLAVE STATUS")
	}
	if err != nil {
		return fmt.Errorf("checkSlave: %w", err)
	}
	for _, s := range status {
		lag, err := strconv.Atoi(cmp.Or(s["seconds_behind_source"], s["seconds_behind_master"]))
		switch {
		case err != nil || cmp.Or(s["replica_io_running"], s["slave_io_running"]) != "Yes":
			return errors.New("checkSlave: replication has stopped: start it, or list another jdbcUrl")
		case lag > sinceMidnight:
			return fmt.Errorf("checkSlave: the replica is %d seconds behind, and lacks some of yesterday: wait, or list another jdbcUrl", lag)
		}
	}
	return nil
}

func (c *conn) Describe(ctx context.Context, query string) (engine.Schema, error) {
	var s *statement
	err := c.call(ctx, func() (err error) {
		s, err = c.wire.describe(query)
		return err
	})
	switch {
	case err == nil && len(s.columns) > 0 && s.parameters == 0:
		return schemaOf(s.columns), nil
	case err == nil && !givesRowsLate.MatchString(query) && s.parameters == 0:
		return nil, nil
	case err != nil && !isRefusal(err):
		return nil, err
	}
	// Proxies may not prepare statements, and a procedure's columns show only when it runs.
	if err := c.Exec(ctx, "SET SESSION sql_select_limit = 0"); err != nil {
		return nil, err
	}
	var schema engine.Schema
	err = c.call(ctx, func() error {
		_, err := c.wire.query([]byte(query), func(columns []column) (rowFunc, error) {
			schema = schemaOf(columns)
			return func([]byte) error { return nil }, nil
		})
		return err
	})
	return schema, cmp.Or(err, c.Exec(ctx, "SET SESSION sql_select_limit = "+noLimit))
}

// Stream prefers binary rows: they spare the server its printing, and text has only six digits of a FLOAT.
func (c *conn) Stream(ctx context.Context, query string, rows *sqlread.Rows) error {
	if rows.Raw {
		if err := c.Exec(ctx, "SET character_set_results = NULL"); err != nil {
			return err
		}
	}
	var s *statement
	err := c.call(ctx, func() (err error) {
		s, err = c.wire.prepare(query)
		if err == nil && len(s.columns) == 0 {
			// Such a statement, as a CALL, is sent as text.
			return c.wire.command(commandClose, s.id)
		}
		return err
	})
	if err != nil && !isRefusal(err) {
		return err
	}
	d := &rowDecoder{wire: c.wire, rows: rows, binary: err == nil && len(s.columns) > 0}
	if !d.binary || slices.ContainsFunc(s.columns, func(c column) bool { return c.code == typeTimestamp }) {
		if d.clock, err = c.clock(ctx); err != nil {
			return err
		}
	}
	c.wire.limit = rows.MaxBytes() + socketBuffer
	return c.call(ctx, func() (err error) {
		if d.binary {
			return c.wire.execute(s, d.begin)
		}
		_, err = c.wire.query([]byte(query), d.begin)
		return err
	})
}

// Estimate leaves out queries with subqueries, which EXPLAIN may run.
func (c *conn) Estimate(ctx context.Context, query string) (int64, error) {
	if len(selectWord.FindAllStringIndex(query, 2)) != 1 {
		return 0, nil
	}
	plan, err := c.queryByName(ctx, "EXPLAIN FORMAT=TRADITIONAL "+query)
	if isRefusal(err) || err == nil && len(plan) == 0 {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	rows, _ := strconv.ParseInt(plan[0]["rows"], 10, 64) // NULL is unknown.
	return rows, nil
}

// SplitKey shortens long bounds, since ORDER BY looks only at their first bytes.
func (c *conn) SplitKey(expression string, field engine.Field) (sqlread.Key, bool) {
	key := sqlread.PlainKey(expression, "RAND()", c.Literal)
	// IS NULL would also match the zero dates that the first range has.
	key.Null = expression + " <=> NULL"
	switch field.Native {
	case "int", "int unsigned", "bigint", "bigint unsigned", "decimal":
		key.Literal = func(digits string) string { return digits }
	case "enum":
		key.Compared = "CONCAT" + expression
		fallthrough
	case "text":
		key.Sampled = "LEFT(" + expression + ", 100)"
	case "binary":
		// Hex sorts as the bytes do, and makes a label.
		key.Sampled = "CAST(HEX(LEFT(" + expression + ", 100)) AS BINARY)"
		key.Literal = func(hex string) string { return "X'" + hex + "'" }
	case "date", "datetime", "year":
	default:
		return key, false
	}
	return key, true
}

func (c *conn) Epoch(expression string) string { return "UNIX_TIMESTAMP" + expression }

func (c *conn) FromEpoch(seconds int64) string { return fmt.Sprintf("FROM_UNIXTIME(%d)", seconds) }

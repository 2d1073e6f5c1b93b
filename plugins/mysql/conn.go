// Package mysql reads and writes MySQL and MariaDB.
package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

const (
	// errorUnknownCommand is how proxies and forks refuse a command, and how Galera says that it is not ready.
	errorUnknownCommand = 1047
	errorNoSuchTable    = 1146
	errorLockTimeout    = 1205
	errorUnpreparable   = 1295
	errorDeadlock       = 1213
)

// conn is a [sqlconn.Conn]. Whoever uses wire directly does so within call.
type conn struct {
	driver driver.Conn
	wire   *wire
	// id is the session's CONNECTION_ID(), on the server of this name.
	id, server string
	// isFive is true of MySQL 5.
	isFive bool
	// isRelative is true of a server that only speaks MySQL's protocol.
	isRelative bool
	// isDoris is also true of StarRocks.
	isDoris bool

	env     *engine.Env
	address *address
	host    sqlconn.Host
	dialer  *sqlconn.Dialer
	// abandoned says that the server may still be running a statement.
	abandoned bool
	answers   sqlconn.Answers
	// inSnapshot says that the session has a snapshot, and so must outlast its users.
	inSnapshot bool
}

var _ sqlconn.Conn = (*conn)(nil)

// call runs one exchange with the server, and breaks it off when ctx ends.
func (c *conn) call(ctx context.Context, exchange func() error) error {
	c.dialer.Line.Join(ctx)
	if c.inSnapshot {
		return c.callKeeping(ctx, exchange)
	}
	defer context.AfterFunc(ctx, c.dialer.Close)()
	return c.classify(ctx, exchange())
}

func (c *conn) Exec(ctx context.Context, sql string) error {
	return c.call(ctx, func() error {
		_, err := c.wire.query([]byte(sql), nil)
		return err
	})
}

// Literal is in hex, which means the same under NO_BACKSLASH_ESCAPES. Doris has neither.
func (c *conn) Literal(text string) string {
	if c.isDoris {
		return "'" + string(appendEscaped(nil, []byte(text))) + "'"
	}
	return fmt.Sprintf("_utf8mb4 X'%x'", text)
}

func (c *conn) Query(ctx context.Context, sql string) ([][]*string, error) {
	return c.answers.Query(c.env, sql, func() ([][]*string, error) {
		_, rows, err := c.query(ctx, sql)
		return rows, err
	})
}

// queryByName is for results whose columns vary with the server's version. Its
// keys are in lower case, and NULLs are left out.
func (c *conn) queryByName(ctx context.Context, sql string) ([]map[string]string, error) {
	columns, rows, err := c.query(ctx, sql)
	named := make([]map[string]string, len(rows))
	for i, row := range rows {
		named[i] = map[string]string{}
		for j, column := range columns {
			if row[j] != nil {
				named[i][strings.ToLower(column.name)] = *row[j]
			}
		}
	}
	return named, err
}

func (c *conn) query(ctx context.Context, sql string) (columns []column, rows [][]*string, err error) {
	collect := func(packet []byte) error {
		p, row := fields{rest: packet}, make([]*string, len(columns))
		for i := range row {
			if !p.null() {
				row[i] = new(string(p.bytes()))
			}
		}
		rows = append(rows, row)
		return p.err()
	}
	err = c.call(ctx, func() error {
		_, err := c.wire.query([]byte(sql), func(described []column) (rowFunc, error) {
			columns, rows = described, nil
			return collect, nil
		})
		return err
	})
	return columns, rows, err
}

func (c *conn) Close() {
	if c.abandoned {
		c.dialer.Close()
		c.kill("")
		c.abandoned = false
	}
	_ = c.driver.Close() // The session ends with its socket anyway.
	c.dialer.Close()
}

// kill ends the session from another, since the server notices a closed socket
// only when it has rows to send. With "QUERY ", it ends only the statement.
func (c *conn) kill(what string) {
	if c.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), sqlconn.CancelTimeout)
	defer cancel()
	other := &conn{env: c.env, address: c.address, host: c.host}
	if other.open(ctx, nil) != nil {
		return
	}
	// Behind a load balancer, the same id on another server is a stranger's.
	if other.server == c.server {
		_ = other.endSession(ctx, what+c.id) // Else it ends when it next has rows to send.
	}
	other.abandoned = false
	other.Close()
}

// classify marks the errors that another attempt would meet again.
func (c *conn) classify(ctx context.Context, err error) error {
	err = c.nameTimeout(err)
	refusal, refused := errors.AsType[*gomysql.MySQLError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		c.abandoned = true
		return ctx.Err()
	case errors.As(err, new(callerError)):
		c.abandoned = true
		return err
	case !refused:
		return c.lost(err)
	case refusal.Number == errorLockTimeout || refusal.Number == errorDeadlock:
		return fmt.Errorf("%w: %w", engine.ErrContended, err)
	case isPassing(refusal):
		return c.passing(ctx, refusal, err)
	}
	return engine.Permanent(explainLimit(err, refusal))
}

func isPassing(e *gomysql.MySQLError) bool {
	return slices.Contains([]uint16{
		1037, 1040, 1041, 1135, 1203, 1226, // out of memory, threads or connections
		1043, 1152, 1154, 1156, 1158, 1159, 1160, 1161, 1184, 2002, 2003, 2006, 2013, 4031, // network
		1047, 1053, 1317, 1927, 3169, // not ready, shutting down, killed
		1180, 1412, 1615, // conflicts with other sessions
		1290, 1836, // read only, as during a failover
	}, e.Number)
}

// Package mysql reads and writes MySQL and MariaDB.
package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

const (
	errorLockTimeout = 1205
	errorDeadlock    = 1213
)

// conn is a [sqlconn.Conn]. Whoever uses wire directly does so within call.
type conn struct {
	driver driver.Conn
	wire   *wire
	// id is the session's CONNECTION_ID(), on the server of this name.
	id, server string

	env     *engine.Env
	address *address
	host    sqlconn.Host
	dialer  *sqlconn.Dialer
	// abandoned says that the server may still be running a statement.
	abandoned bool
}

var _ sqlconn.Conn = (*conn)(nil)

func connect(ctx context.Context, env *engine.Env, login sqlconn.Login) (*conn, error) {
	a, err := parseAddress(env, login)
	if err != nil {
		return nil, engine.Permanent(fmt.Errorf("cannot use %s: %w", sqlconn.Redact(login.URL), err))
	}
	var failures sqlconn.Failures
	for i, host := range a.hosts {
		setup := a.setup
		if i > 0 && a.sparesReadOnly {
			setup = append(slices.Clip(setup), "SET SESSION TRANSACTION READ ONLY")
		}
		c := &conn{env: env, address: a, host: host}
		if err = c.open(ctx, setup); err == nil {
			return c, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("connect to %s: %w", sqlconn.Redact(login.URL), failures.Err())
}

func (c *conn) open(ctx context.Context, setup []string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, c.address.connectTimeout)
	defer cancel()
	c.dialer = &sqlconn.Dialer{Silence: c.address.socketTimeout}
	if err := c.logIn(ctx); err != nil {
		c.dialer.Close()
		return explainLogin(err)
	}
	for _, statement := range setup {
		if err := c.Exec(ctx, statement); err != nil {
			c.Close()
			return fmt.Errorf("set up the session as the URL's options ask: %w", err)
		}
	}
	rows, err := c.Query(ctx, "SELECT CONNECTION_ID(), CONCAT_WS(':', @@hostname, @@port, @@server_id)")
	if err != nil {
		c.Close()
		return err
	}
	c.id, c.server = sqlconn.Text(rows[0][0]), sqlconn.Text(rows[0][1])
	return nil
}

func (c *conn) logIn(ctx context.Context) error {
	config, mode := c.address.config.Clone(), c.address.tlsMode
	config.Net, config.Addr, config.DialFunc = "tcp", c.host.Addr(defaultPort), c.dialer.Dial
	if mode != tlsDisabled {
		config.TLS, config.AllowFallbackToPlaintext = c.address.tlsConfig(c.host.Name), mode == tlsPreferred
	}
	err := c.logInWith(ctx, config)
	// Old servers offer only kinds of TLS that Go refuses.
	if dial, ok := errors.AsType[*net.OpError](err); mode == tlsPreferred && err != nil && ctx.Err() == nil &&
		(!ok || dial.Op != "dial") && !errors.As(err, new(*gomysql.MySQLError)) {
		config.TLS = nil
		if c.logInWith(ctx, config) == nil {
			c.env.Warnf("TLS with %s failed (%v), so the connection is not encrypted: set sslMode to DISABLED or REQUIRED", config.Addr, err)
			return nil
		}
	}
	return err
}

func (c *conn) logInWith(ctx context.Context, config *gomysql.Config) error {
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return err
	}
	if c.driver, err = connector.Connect(ctx); err != nil {
		return err
	}
	if c.wire, err = takeOver(c.driver); err != nil {
		_ = c.driver.Close()
	}
	return err
}

func explainLogin(err error) error {
	refusal, refused := errors.AsType[*gomysql.MySQLError](err)
	switch {
	case refused && !isPassing(refusal):
		return engine.Permanent(fmt.Errorf("%w: check username, password and the database in jdbcUrl", err))
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return engine.Permanent(fmt.Errorf("%w: name the server's CA file with serverSslCert, or set sslMode=REQUIRED", err))
	case errors.Is(err, gomysql.ErrNoTLS):
		return engine.Permanent(fmt.Errorf("%w: turn it on there, or set sslMode=PREFERRED", err))
	case errors.Is(err, gomysql.ErrUnknownPlugin), errors.Is(err, gomysql.ErrOldPassword), errors.Is(err, gomysql.ErrCleartextPassword):
		return engine.Permanent(errors.New("the account's way of logging in is not supported: " +
			"give it caching_sha2_password, mysql_native_password or ed25519"))
	}
	return fmt.Errorf("%w: check the host and port, and that the server is up", err)
}

// call runs one exchange with the server, and breaks it off when ctx ends.
func (c *conn) call(ctx context.Context, exchange func() error) error {
	defer context.AfterFunc(ctx, c.dialer.Close)()
	return c.classify(ctx, exchange())
}

func (c *conn) Exec(ctx context.Context, sql string) error {
	return c.call(ctx, func() error {
		_, err := c.wire.query([]byte(sql), nil)
		return err
	})
}

// Literal is in hex, which means the same under NO_BACKSLASH_ESCAPES.
func (c *conn) Literal(text string) string { return fmt.Sprintf("_utf8mb4 X'%x'", text) }

func (c *conn) Query(ctx context.Context, sql string) ([][]*string, error) {
	_, rows, err := c.query(ctx, sql)
	return rows, err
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
		c.kill()
	}
	_ = c.driver.Close() // The session ends with its socket anyway.
	c.dialer.Close()
}

// kill ends the session from another, since the server notices a closed socket
// only when it has rows to send.
func (c *conn) kill() {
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
		_ = other.Exec(ctx, "KILL "+c.id) // It may have ended by itself.
	}
	other.abandoned, c.abandoned = false, false
	other.Close()
}

// classify marks the errors that another attempt would meet again.
func (c *conn) classify(ctx context.Context, err error) error {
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
		silenced := c.dialer.Silenced()
		c.abandoned = c.abandoned || silenced != nil
		return fmt.Errorf("lost the connection to MySQL: %w", cmp.Or(silenced, err))
	case refusal.Number == errorLockTimeout || refusal.Number == errorDeadlock:
		return fmt.Errorf("%w: %w", engine.ErrContended, err)
	case isPassing(refusal):
		return err
	}
	return engine.Permanent(err)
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

// Package postgresql reads and writes PostgreSQL.
package postgresql

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/pgfamily"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// socketBuffer saves system calls: the driver by itself reads 8 KiB at a time.
const socketBuffer = 128 << 10

// conn is a [sqlconn.Conn]. Whoever uses pg directly passes its errors through classify.
type conn struct {
	pgfamily.Catalog
	pg     driverConn
	dialer *sqlconn.Dialer
	env    *engine.Env
	// server names it for people. sentPassword says that the login got that far.
	server       string
	sentPassword *atomic.Bool
	// pins is SQL for the settings on which the text of values depends.
	pins string
	// pooled is set behind a pooler.
	pooled *pooled
	// plainSQL is the URL's option of that name.
	plainSQL bool
	answers  sqlconn.Answers
	// keyRule is set for a writer that upserts on whatever primary key a table has.
	keyRule keyRule
	// snapshot is the token of the one that a reader's queries import.
	snapshot string
	// hidesLocks says that the server cannot tell who waits for whom.
	hidesLocks bool
}

var _ sqlconn.Conn = (*conn)(nil)

func connect(ctx context.Context, env *engine.Env, login sqlconn.Login) (*conn, error) {
	a, err := parseAddress(env, login)
	if err != nil {
		return nil, login.Unusable(err)
	}
	c, err := dial(ctx, env, a, login)
	if err != nil {
		return nil, err
	}
	err = c.setUp(ctx, a)
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("set up the session on %s: %w", sqlconn.Redact(login.URL), c.awayAtSetUp(err))
	}
	return c, nil
}

// dial logs in, and sends no statement.
func dial(ctx context.Context, env *engine.Env, a *address, login sqlconn.Login) (_ *conn, err error) {
	c := &conn{env: env, plainSQL: a.plainSQL, dialer: &sqlconn.Dialer{Silence: a.socketTimeout}}
	c.server, c.sentPassword = login.Server(), new(atomic.Bool)
	a.config.DialFunc, c.pg.dialer = c.dialer.DialContext, c.dialer
	a.config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		w = &loginWatch{Writer: w, sentPassword: c.sentPassword}
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, socketBuffer), w)
	}
	c.pg.PgConn, err = pgconn.ConnectConfig(ctx, a.config)
	if hasCode(err, codeOfPoolers) && a.options != "" {
		delete(a.config.RuntimeParams, "options")
		c.pg.PgConn, err = pgconn.ConnectConfig(ctx, a.config)
	}
	if err != nil {
		c.dialer.Close()
		return nil, fmt.Errorf("connect to %s: %w", sqlconn.Redact(login.URL), c.explainLogin(ctx, err))
	}
	return c, nil
}

// setUp makes the settings that poolers refuse or drop as startup parameters.
func (c *conn) setUp(ctx context.Context, a *address) error {
	isPooled, err := c.isPooled(ctx)
	if err != nil {
		return err
	}
	var settings []string
	if isPooled || a.config.RuntimeParams["options"] == "" {
		settings = optionSettings(a.options)
	}
	if a.searchPath != "" {
		settings = append(settings, pgfamily.SetConfig("search_path", a.searchPath))
	}
	try := c.run
	if isPooled {
		c.pooled = &pooled{conn: c, config: a.config}
		try = c.pooled.tryPins
	}
	c.meet(a.config)
	if err := c.bePatient(ctx, a.options, try); err != nil {
		return err
	}
	c.pins, err = pgfamily.PinText(ctx, try)
	for i := 0; i < len(settings) && err == nil; i++ {
		err = c.ExecSession(ctx, settings[i])
	}
	return err
}

func (c *conn) explainLogin(ctx context.Context, err error) error {
	if known := cmp.Or(ctx.Err(), c.awayAtLogin(err)); known != nil {
		return known
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !pgfamily.IsPassing(refusal.Code) {
		err = engine.Permanent(fmt.Errorf("%w: check username, password and the database in jdbcUrl", refusal))
		if refusal.Code == pgfamily.InvalidPassword {
			return sqlconn.WrongPassword(err)
		}
		return err
	}
	// The driver gives a line for each try, and tries each host with and without TLS.
	lines := strings.Split(cmp.Or(errors.Unwrap(err), err).Error(), "\n")
	cause := strings.Join(slices.Compact(lines), "; ")
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(x509.UnknownAuthorityError)) {
		return engine.Permanent(fmt.Errorf("%s: name the server's CA file with sslrootcert, or set sslmode=require", cause))
	}
	explained := fmt.Errorf("%s: check the host, port and sslmode, and that the server is up", cause)
	if engine.AsUnavailable(sqlconn.Unanswered(c.server, err)) != nil {
		return c.unavailable(engine.Unreachable, explained)
	}
	return explained
}

// run sends SQL as it is.
func (c *conn) run(ctx context.Context, sql string) error {
	return c.classify(ctx, c.pg.Exec(ctx, sql).Close())
}

func (c *conn) Exec(ctx context.Context, sql string) error {
	if c.pooled != nil {
		return c.pooled.exec(ctx, sql)
	}
	return c.run(ctx, sql)
}

func (c *conn) ExecSession(ctx context.Context, statement string) error {
	if c.pooled != nil {
		return c.pooled.execSession(ctx, statement)
	}
	err := c.run(ctx, statement)
	if err != nil {
		return err
	}
	return c.run(ctx, c.pins)
}

// Literal leaves out the E for Redshift, where a backslash always escapes.
func (c *conn) Literal(text string) string {
	if c.isRedshift() {
		return strings.TrimPrefix(pgfamily.Literal(text), "E")
	}
	return pgfamily.Literal(text)
}

func (c *conn) Query(ctx context.Context, sql string) ([][]*string, error) {
	return c.answers.Query(c.env, sql, func() (rows [][]*string, _ error) {
		err := c.settled(ctx, func() (err error) {
			rows, err = c.query(ctx, sql)
			return err
		})
		return rows, err
	})
}

func (c *conn) query(ctx context.Context, sql string) ([][]*string, error) {
	var rows [][]*string
	result := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil)
	for result.NextRow() {
		row := make([]*string, len(result.Values()))
		for i, value := range result.Values() {
			if value != nil {
				row[i] = new(string(value))
			}
		}
		rows = append(rows, row)
	}
	if _, err := result.Close(); err != nil {
		return nil, c.classify(ctx, err)
	}
	return rows, nil
}

// Close waits for the cancel request that the driver sends after a broken call.
func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), sqlconn.CancelTimeout)
	defer cancel()
	defer c.dialer.Close()
	_ = c.pg.Close(ctx) // The session ends with its socket anyway.
	select {
	case <-c.pg.CleanupDone():
	case <-ctx.Done():
	}
}

func (c *conn) Zone(ctx context.Context) (string, error) {
	return pgfamily.Zone(ctx, c)
}

// classify marks the errors that another attempt would meet again.
func (c *conn) classify(ctx context.Context, err error) error {
	err = c.nameTimeout(err)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !refused:
		return c.lost(err)
	case pgfamily.IsContended(refusal.Code):
		return fmt.Errorf("%w: %w", engine.ErrContended, err)
	case pgfamily.IsPassing(refusal.Code):
		return c.passing(refusal, err)
	}
	return engine.Permanent(err)
}

package mysql

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

func connect(ctx context.Context, env *engine.Env, login sqlconn.Login) (*conn, error) {
	a, err := parseAddress(env, login)
	if err != nil {
		return nil, login.Unusable(err)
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
		return c.failedLogin(err)
	}
	c.wire.line = &c.dialer.Line
	c.dialer.Line.Meet(c.peer())
	if err := c.tryExec(ctx, patientSQL); err != nil {
		c.Close()
		return err
	}
	for _, statement := range setup {
		if err := c.Exec(ctx, statement); err != nil {
			c.Close()
			return fmt.Errorf("set up the session as the URL's options ask: %w", err)
		}
	}
	err = c.pin(ctx)
	if err == nil {
		err = c.identify(ctx)
	}
	if err != nil {
		c.Close()
		return err
	}
	c.meet()
	return nil
}

func (c *conn) logIn(ctx context.Context) error {
	config, mode := c.address.config.Clone(), c.address.tlsMode
	config.Net, config.Addr = "tcp", c.addr()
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
	var socket dialed
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		socket.Conn, err = c.dialer.DialContext(ctx, network, address)
		return &socket, err
	}
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return err
	}
	if c.driver, err = connector.Connect(ctx); err != nil {
		return err
	}
	c.wire, err = socket.takeOver(c.driver)
	if err != nil {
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

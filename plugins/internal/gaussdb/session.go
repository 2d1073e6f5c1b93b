// Package gaussdb is the dialect of openGauss and GaussDB.
package gaussdb

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	pq "gitee.com/opengauss/openGauss-connector-go-pq"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/plugins/internal/pgfamily"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqldriver"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

// Session is one connection.
type Session struct {
	sqldriver.Conn
	pgfamily.Catalog
	inSnapshot bool
}

// IsOwnURL reports whether a URL names this dialect, and not PostgreSQL.
func IsOwnURL(raw string) bool {
	u, err := sqlconn.ParseURL(raw)
	return err == nil && (u.Scheme == "opengauss" || u.Scheme == "gaussdb")
}

func configure(env *engine.Env, login sqlconn.Login, dialer *sqlconn.Dialer) (config *pq.Config, searchPath string, err error) {
	u, err := login.Parse()
	if err == nil && u.Scheme != "postgresql" && !IsOwnURL(login.URL) {
		err = errors.New("it must start with jdbc:opengauss://, jdbc:gaussdb:// or jdbc:postgresql://")
	}
	if err != nil {
		return nil, "", err
	}
	var hosts, ports []string
	for _, h := range u.Hosts {
		hosts, ports = append(hosts, h.Name), append(ports, strconv.Itoa(cmp.Or(h.Port, 5432)))
	}
	settings := map[string]string{"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","), "user": "unset", "password": "unset", "sslmode": pgfamily.SSLMode(u.Options)}
	for _, name := range []string{"sslrootcert", "sslcert", "sslkey"} {
		if file := u.Options.Take(name); file != "" {
			settings[name], err = env.Abs(file), cmp.Or(err, env.Reach(file))
		}
	}
	if wanted := pgfamily.ServerType(u.Options); wanted == "read-write" || wanted == "read-only" {
		settings["target_session_attrs"] = wanted
	}
	searchPath, dialer.Silence = u.Options.Take("currentSchema"), u.Options.Duration("socketTimeout", time.Second)
	timeout := u.Options.Duration("connectTimeout", time.Second)
	u.Options.Take(append(pgfamily.JavaOptions(), "batchMode", "blobMode")...)
	if err := cmp.Or(err, u.Options.Finish(env)); err != nil {
		return nil, "", err
	}
	if config, err = pq.ParseConfig(pgfamily.Settings(settings)); err != nil {
		return nil, "", cmp.Or(errors.Unwrap(err), errors.New("the driver refuses its options"))
	}
	config.User, config.Password, config.Database = u.User, u.Password, u.Database
	config.DialFunc, config.ConnectTimeout = dialer.DialContext, cmp.Or(timeout, sqlconn.ConnectTimeout)
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8", "application_name": "dray"}
	return config, searchPath, nil
}

// Connect tries once.
func Connect(ctx context.Context, env *engine.Env, login sqlconn.Login) (*Session, error) {
	s := &Session{Conn: sqldriver.Conn{Dialer: &sqlconn.Dialer{}, Judge: judge, Field: pgfamily.TextField}}
	config, searchPath, err := configure(env, login, s.Dialer)
	var connector *pq.Connector
	if err == nil {
		connector, err = pq.NewConnectorConfig(config)
	}
	if err != nil {
		return nil, login.Unusable(err)
	}
	var setup []string
	if searchPath != "" {
		setup = append(setup, pgfamily.SetConfig("search_path", searchPath))
	}
	if err := s.Open(ctx, connector, login.URL, config.ConnectTimeout*time.Duration(1+len(config.Fallbacks)), setup...); err != nil {
		return nil, err
	}
	s.Pins, err = pgfamily.PinText(ctx, s.Exec)
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func judge(err error) sqldriver.Fault {
	e, ok := errors.AsType[*pq.Error](err)
	switch {
	case !ok:
		return sqldriver.Lost
	case e.Code == pgfamily.InvalidPassword:
		return sqldriver.BadLogin
	case pgfamily.IsContended(string(e.Code)) || e.Code == "YY002": // Its own lock timeout.
		return sqldriver.Contended
	case pgfamily.IsPassing(string(e.Code)):
		return sqldriver.Passing
	case pgfamily.IsDataError(string(e.Code)) && e.Code != "42601": // A syntax error, which may be in Dray's own MERGE.
		return sqldriver.BadData
	}
	return sqldriver.Lasting
}

func (*Session) Literal(text string) string { return pgfamily.Literal(text) }

func (s *Session) Zone(ctx context.Context) (string, error) { return pgfamily.Zone(ctx, s) }

func (s *Session) SplitKey(expression string, f engine.Field) (sqlread.Key, bool) {
	return pgfamily.TextSplitKey(expression, f, s.Literal)
}

// Decoding is the server's.
func (*Session) Decoding() sqlread.Decoding { return sqlread.AsDeclared }

func (*Session) System() catalog.System { return catalog.OpenGauss }

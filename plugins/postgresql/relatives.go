package postgresql

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// Relatives returns the plugins of other systems that speak PostgreSQL's protocol. They are also in plugins.Builtin.
func Relatives() engine.Plugins {
	systems := []string{"postgresql"}
	return engine.Plugins{
		Readers: []engine.Plugin[engine.Reader]{{
			Name: "kingbaseesreader", Summary: "Reads tables or queries from KingbaseES.",
			SameKeysAs: "postgresqlreader",
			New:        Reader().New, Systems: systems,
		}},
		Writers: []engine.Plugin[engine.Writer]{
			{
				Name: "kingbaseeswriter", Summary: "Writes tables in KingbaseES.", SameKeysAs: "postgresqlwriter",
				New: Writer().New, Systems: systems,
			},
			{
				Name: "hologresjdbcwriter", Summary: "Writes tables in Hologres.", Systems: systems,
				New: func() engine.Writer { return &hologresWriter{} },
			},
			{
				Name: "adbpgwriter", Summary: "Writes a table in AnalyticDB for PostgreSQL.",
				New: func() engine.Writer { return &analyticWriter{} },
			},
		},
	}
}

// keyRule says what becomes of a row whose primary key the table has, for the plugins that name no key.
type keyRule string

const (
	ignoreRow  keyRule = "ignore"
	updateRow  keyRule = "update"
	replaceRow keyRule = "replace"

	ignoreConflicts = " ON CONFLICT DO NOTHING"
)

func (rule keyRule) dialect() sqlwrite.Dialect {
	return sqlwrite.Dialect{Connect: func(ctx context.Context, env *engine.Env, l sqlconn.Login) (sqlwrite.Session,
		error) {
		c, err := connect(ctx, env, l)
		if err != nil {
			return nil, err
		}
		c.keyRule = rule
		return c.forWriting(ctx)
	}}
}

// keysUnderRule gives the columns to upsert on, and whether rows that the table has are to be skipped.
func (c *conn) keysUnderRule(
	ctx context.Context, name string, wanted, given []string,
) (keys []string, skips bool, _ error) {
	if c.keyRule == "" {
		return given, false, nil
	}
	table, err := sqlconn.LookUp(ctx, c, name)
	keys = c.Naming().QuoteAll(table.PrimaryKey())
	if c.keyRule == ignoreRow {
		return nil, keys != nil, err
	}
	if c.keyRule == replaceRow && keys != nil && wanted != nil && len(wanted) < len(table.Columns) {
		c.env.Warnf("a row that %s has already keeps its values in the columns that the job does not list", name)
	}
	return keys, false, err
}

type hologresWriter struct {
	sqlwrite.Writer
	WriteMode      string          `json:"writeMode" opts:"usual" default:"replace" enum:"replace,update,ignore,,fold" help:"A row whose primary key exists is skipped with ignore, and otherwise updates the old one."`
	ArrayDelimiter string          `json:"arrayDelimiter" help:"Refused: give arrays as {a,b} or as JSON."`
	Client         json.RawMessage `json:"client" help:"Ignored: it tunes Hologres's Java client."`
}

func (w *hologresWriter) Validate() error {
	if w.ArrayDelimiter != "" {
		return engine.BadKey("arrayDelimiter", "is not supported: have the reader give arrays as {a,b} or as JSON")
	}
	return w.Init(keyRule(w.WriteMode).dialect())
}

func (w *hologresWriter) Effects() engine.Effects { return upserting(w.Writer.Effects()) }

func upserting(effects engine.Effects) engine.Effects {
	effects.Upserts = true
	return effects
}

// analyticWriter names its server by parts, where the others have a URL.
type analyticWriter struct {
	sqlwrite.Writer
	Use          string                `json:"use" help:"Not supported: name the host."`
	Connection   []sqlwrite.Connection `json:"connection" help:"Not supported: name the host."`
	Host         string                `json:"host" opts:"required" example:"\"\"" help:"The server."`
	Port         string                `json:"port" opts:"blank" default:"5432" example:"5432" help:"Its port."`
	Database     string                `json:"database" opts:"required,resolved" example:"\"\"" help:"The database."`
	Schema       string                `json:"schema" opts:"blank,resolved" default:"public" example:"\"public\"" help:"The table's schema."`
	Table        string                `json:"table" opts:"required,resolved" example:"\"\"" help:"The table."`
	InsertIgnore bool                  `json:"insertIgnore" default:"true" help:"A row whose primary key exists is skipped with true, and updates the old one with false."`
	SSLMode      string                `json:"sslmode" opts:"blank" help:"As in a URL of PostgreSQL's."`
	SSLRootCert  string                `json:"sslrootcert" opts:"blank" help:"The same."`

	RetryTimes      json.RawMessage `json:"retryTimes" help:"Ignored: see setting.retry."`
	RetryInterval   json.RawMessage `json:"retryIntervalTime" help:"Ignored."`
	CommitSize      json.RawMessage `json:"commitSize" help:"Ignored: a task is one transaction."`
	ParallelNumber  json.RawMessage `json:"parallelNumber" help:"Ignored: see speed.channel."`
	ShareDataSource json.RawMessage `json:"shareDataSource" help:"Ignored."`
}

func (w *analyticWriter) url() string {
	options := url.Values{}
	for name, value := range map[string]string{"sslmode": w.SSLMode, "sslrootcert": w.SSLRootCert} {
		if value != "" {
			options.Set(name, value)
		}
	}
	address := fmt.Sprintf("jdbc:postgresql://%s/%s", net.JoinHostPort(w.Host, w.Port), url.PathEscape(w.Database))
	return strings.TrimSuffix(address+"?"+options.Encode(), "?")
}

func (w *analyticWriter) Validate() error {
	if w.Use != "" || w.Connection != nil {
		return engine.BadKey("host",
			"stands in place of use and connection here: remove those, or use postgresqlwriter")
	}
	w.Writer.Connection = []sqlwrite.Connection{{JdbcURL: w.url(), Table: []string{w.Schema + "." + w.Table}}}
	if w.InsertIgnore {
		return w.Init(ignoreRow.dialect())
	}
	return w.Init(updateRow.dialect())
}

func (w *analyticWriter) Effects() engine.Effects { return upserting(w.Writer.Effects()) }

// ReadBack gives its reader the URL that the job does not have.
func (w *analyticWriter) ReadBack(
	ctx context.Context, env *engine.Env, _ string, scope engine.Scope,
) (engine.ReadBack, error) {
	back, err := w.Writer.ReadBack(ctx, env, "postgresqlwriter", scope)
	if err == nil {
		back.Parameter["connection"].([]engine.Object)[0]["jdbcUrl"] = w.url()
	}
	return back, err
}

// ReadBack is by PostgreSQL's reader, since Hologres has none here.
func (w *hologresWriter) ReadBack(
	ctx context.Context, env *engine.Env, _ string, scope engine.Scope,
) (engine.ReadBack, error) {
	return w.Writer.ReadBack(ctx, env, "postgresqlwriter", scope)
}

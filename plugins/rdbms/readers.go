// Package rdbms has the plugins for Oracle, SQL Server, openGauss and SQLite, and those that choose a database by its URL.
package rdbms

import (
	"context"
	"regexp"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/gaussdb"
	"github.com/dray-sync/dray/plugins/internal/oracle"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
	"github.com/dray-sync/dray/plugins/internal/sqlserver"
)

// Readers returns oraclereader, sqlserverreader, gaussdbreader, sqlitereader and rdbmsreader.
func Readers() []engine.Plugin[engine.Reader] {
	return []engine.Plugin[engine.Reader]{
		{Name: "oraclereader", Systems: []string{"oracle"},
			Summary: "Reads tables or queries from Oracle.", New: func() engine.Reader { return &oracleReader{} }},
		{Name: "sqlserverreader", Systems: []string{"sqlserver"},
			Summary: "Reads tables or queries from SQL Server.", SameKeysAs: "postgresqlreader",
			New: func() engine.Reader { return &reader{dialect: streamed(sqlserver.Connect)} }},
		{Name: "gaussdbreader", Systems: []string{"opengauss", "postgresql"},
			Summary: "Reads tables or queries from openGauss and GaussDB.", SameKeysAs: "postgresqlreader",
			New: func() engine.Reader { return &reader{dialect: streamed(gaussdb.Connect)} }},
		{Name: "sqlitereader", Systems: []string{"sqlite"},
			Summary: "Reads tables or queries from a SQLite file.", SameKeysAs: "postgresqlreader",
			New: func() engine.Reader { return &sqliteReader{} }},
		{Name: "rdbmsreader", Systems: everySystem(),
			Summary:    "Stands for the reader of the database that its jdbcUrl or use names.",
			SameKeysAs: "postgresqlreader",
			New:        func() engine.Reader { return &reader{} }, Choose: byURL("reader")},
	}
}

func streamed[S sqlread.Session](connect connector[S]) sqlread.Dialect {
	return sqlread.Dialect{
		Connect: func(ctx context.Context, env *engine.Env, login sqlconn.Login) (sqlread.Session, error) {
			return connect(ctx, env, login)
		},
	}
}

type reader struct {
	sqlread.Reader
	dialect sqlread.Dialect
}

func (r *reader) Validate() error { return r.Init(r.dialect) }

type oracleReader struct {
	sqlread.Reader
	Hint             string  `json:"hint" opts:"blank" help:"An optimizer hint, as [tables#]hint, where tables is a regular expression and @table stands for the name."`
	SamplePercentage float64 `json:"samplePercentage" opts:"blank" help:"Ignored: the sample is as large as the split needs."`
}

func (r *oracleReader) Validate() error {
	pattern, hint, limited := strings.Cut(r.Hint, "#")
	if !limited {
		pattern, hint = "", r.Hint
	}
	tables, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return &engine.KeyError{Key: "hint", Err: err}
	}
	dialect := streamed(func(ctx context.Context, env *engine.Env, login sqlconn.Login) (*oracle.Session, error) {
		return oracle.ConnectReader(ctx, env, login, r.FetchSize, r.StoredEncoding())
	})
	dialect.Hint = func(table string) string {
		if hint == "" || !tables.MatchString(table) {
			return ""
		}
		bare := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(hint), "/*+"), "*/")
		return "/*+ " + strings.ReplaceAll(bare, "@table", table[strings.LastIndexByte(table, '.')+1:]) + " */ "
	}
	return r.Init(dialect)
}

// sqliteReader needs no login.
type sqliteReader struct {
	sqlread.Reader
	Username string `json:"username"`
	Password string `json:"password"`
}

func (r *sqliteReader) Validate() error { return r.Init(streamed(connectSQLite)) }

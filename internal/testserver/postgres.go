package testserver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// StartPostgres starts a server of the caller's own, who must stop it.
// Its encoding is UTF-8, its collation C and its time zone Asia/Shanghai.
func StartPostgres(opts Options) (*Server, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is well formed
	slices.Reverse(debian)
	initdb := findProgram("initdb", debian...)
	if initdb == "" {
		return nil, &missingError{"PostgreSQL", "run `make servers`, or put initdb and postgres on the PATH"}
	}
	user, err := unprivilegedAccount()
	if err != nil {
		return nil, err
	}
	return start(postgres{bin: filepath.Dir(initdb), user: user}, opts)
}

type postgres struct {
	bin  string
	user account
}

func (p postgres) account() account { return p.user }

func (p postgres) initCommand(s *Server, dataDir string) []string {
	return []string{
		filepath.Join(p.bin, "initdb"), "--pgdata=" + dataDir, "--no-sync", "--encoding=UTF8", "--locale=C",
		"--username=" + superuser, "--pwfile=" + s.path("password"), "--auth=md5", // SCRAM, but for a password that is stored as MD5.
	}
}

func (p postgres) serveCommand(s *Server, opts Options) ([]string, error) {
	args := []string{
		filepath.Join(p.bin, "postgres"), "-D", s.path("data"), "--port=" + strconv.Itoa(s.port),
		"--listen_addresses=" + loopback, "--unix_socket_directories=", "--max_connections=300",
	}
	if !opts.NoTLS {
		args = append(args, "--ssl=on", "--ssl_cert_file="+s.path(certificateFile), "--ssl_key_file="+s.path(keyFile))
	}
	if !opts.Stock {
		args = append(args, "--fsync=off", "--full_page_writes=off", "--shared_buffers=32MB",
			"--wal_level=minimal", "--max_wal_senders=0", "--autovacuum=off", "--jit=off")
	}
	return args, nil
}

func (postgres) stopSignal(kept bool) string {
	if kept {
		return "INT"
	}
	return "QUIT"
}

func (postgres) open(s *Server, database string) (*sql.DB, error) {
	if database == "" {
		database = "postgres"
	}
	config, err := pgx.ParseConfig(fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", superuser, s.password, s.addr(), database))
	if err != nil {
		return nil, err
	}
	// Tests alter tables, which would break cached statements.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	return stdlib.OpenDB(*config, stdlib.OptionShouldPing(alwaysPing)), nil
}

func (postgres) jdbcURL(s *Server, database string) string {
	return "jdbc:postgresql://" + s.addr() + "/" + database
}

func (postgres) createIfMissing(ctx context.Context, admin *sql.DB, database string) error {
	const duplicateDatabase = "42P04"
	_, err := admin.ExecContext(ctx, "CREATE DATABASE "+database)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == duplicateDatabase {
		return nil
	}
	return err
}

func (postgres) drop(ctx context.Context, admin *sql.DB, database string) error {
	_, err := admin.ExecContext(ctx, "DROP DATABASE IF EXISTS "+database+" WITH (FORCE)")
	return err
}

// textRows goes below database/sql, which would parse the values.
func (postgres) textRows(ctx context.Context, db *sql.DB, query string) ([][]string, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var rows [][]string
	err = conn.Raw(func(driverConn any) error {
		results := driverConn.(*stdlib.Conn).Conn().PgConn().Exec(ctx, query)
		for results.NextResult() {
			for result := results.ResultReader(); result.NextRow(); {
				rows = append(rows, postgresText(result.Values()))
			}
		}
		return results.Close()
	})
	return rows, err
}

func postgresText(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = string(value)
		if value == nil {
			row[i] = null
		}
	}
	return row
}

func (p postgres) client(s *Server, database string) (args, env []string) {
	return []string{
		filepath.Join(p.bin, "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1",
		"--host=" + loopback, "--port=" + strconv.Itoa(s.port), "--username=" + superuser, "--dbname=" + database,
	}, []string{"PGPASSWORD=" + s.password, "PGCLIENTENCODING=UTF8"}
}

// alwaysPing weeds out connections that a test has had the server end.
func alwaysPing(context.Context, stdlib.ShouldPingParams) bool { return true }

package testserver

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

// null stands for SQL NULL in [Database.Rows].
const null = "NULL"

// Database is one database on a test server, with a superuser's login.
type Database struct {
	Host     string
	Port     int
	Name     string
	User     string
	Password string
	// JDBCURL names the database as a job file does, with no parameters.
	JDBCURL string
	// CAFile holds the PEM certificate that verifies the server; empty without TLS.
	CAFile string
	// DB is a pool of connections, so session settings do not carry from call to call.
	DB *sql.DB

	server *Server
}

// NewDatabase returns an empty database that is dropped when the test ends.
func (s *Server) NewDatabase(t testing.TB) *Database {
	t.Helper()
	db, err := s.Open(t.Context(), fmt.Sprintf("test_%d", s.databases.Add(1)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = db.DB.Close()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := s.product.drop(ctx, s.admin, db.Name); err != nil {
			t.Errorf("drop database %s: %v", db.Name, err)
		}
	})
	return db
}

// Open returns the named database, which it creates if need be. The name must
// need no quotes. The caller closes its DB.
func (s *Server) Open(ctx context.Context, name string) (*Database, error) {
	if err := s.product.createIfMissing(ctx, s.admin, name); err != nil {
		return nil, fmt.Errorf("create database %s: %w", name, err)
	}
	db, err := s.product.open(s, name)
	if err != nil {
		return nil, fmt.Errorf("open database %s: %w", name, err)
	}
	return &Database{
		Host: loopback, Port: s.port, Name: name, User: superuser, Password: s.password,
		JDBCURL: s.product.jdbcURL(s, name), CAFile: s.caFile, DB: db, server: s,
	}, nil
}

// Addr is the server's host and port, as [NewProxy] takes them.
func (d *Database) Addr() string { return d.server.addr() }

// Exec runs the statements in order on one connection, and fails the test if one fails.
// It may be called from a cleanup function.
func (d *Database) Exec(t testing.TB, stmts ...string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	conn, err := d.DB.Conn(ctx)
	if err != nil {
		t.Fatalf("connect to %s: %v", d.JDBCURL, err)
	}
	defer conn.Close()
	for _, stmt := range stmts {
		if _, err := conn.ExecContext(ctx, stmt); err != nil {
			t.Fatalf("%.500s: %v", stmt, err)
		}
	}
}

// Rows returns the result of a query in the server's text form, NULL as "NULL".
// MySQL's driver parses numbers, so there ZEROFILL padding is lost.
func (d *Database) Rows(t testing.TB, query string) [][]string {
	t.Helper()
	rows, err := d.server.product.textRows(context.WithoutCancel(t.Context()), d.DB, query)
	if err != nil {
		t.Fatalf("%.500s: %v", query, err)
	}
	return rows
}

// Client returns the server's own command-line client, psql or mysql, logged in
// to this database and given args.
func (d *Database) Client(ctx context.Context, args ...string) *exec.Cmd {
	login, env := d.server.product.client(d.server, d.Name)
	cmd := exec.CommandContext(ctx, login[0], append(login[1:], args...)...)
	cmd.Env = append(os.Environ(), env...)
	return cmd
}

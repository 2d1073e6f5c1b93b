package testserver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// pgConnector puts pgx behind database/sql. pgx's own adapter would add its
// connection pool to the module's dependencies for the sake of tests alone.
type pgConnector struct{ config *pgx.ConnConfig }

func (c pgConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, c.config)
	if err != nil {
		return nil, err
	}
	return pgConn{conn}, nil
}

func (c pgConnector) Driver() driver.Driver { return c }

func (c pgConnector) Open(string) (driver.Conn, error) { return c.Connect(context.Background()) }

type pgConn struct{ pgx *pgx.Conn }

func (c pgConn) Close() error { return c.pgx.Close(context.Background()) }

// ResetSession weeds out connections that a test has had the server end.
func (c pgConn) ResetSession(ctx context.Context) error {
	if c.pgx.Ping(ctx) != nil {
		return driver.ErrBadConn
	}
	return nil
}

// CheckNamedValue leaves arguments for pgx to encode.
func (pgConn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (pgConn) Prepare(string) (driver.Stmt, error) {
	return nil, errors.New("testserver does not prepare statements: pass the arguments to Exec or Query")
}

func (c pgConn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c pgConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	begin := "BEGIN"
	if level := sql.IsolationLevel(opts.Isolation); level != sql.LevelDefault {
		begin += " ISOLATION LEVEL " + level.String()
	}
	if opts.ReadOnly {
		begin += " READ ONLY"
	}
	_, err := c.pgx.Exec(ctx, begin)
	return c, err
}

func (c pgConn) Commit() error {
	_, err := c.pgx.Exec(context.Background(), "COMMIT")
	return err
}

func (c pgConn) Rollback() error {
	_, err := c.pgx.Exec(context.Background(), "ROLLBACK")
	return err
}

func (c pgConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	tag, err := c.pgx.Exec(ctx, query, argumentValues(args)...)
	return driver.RowsAffected(tag.RowsAffected()), err
}

func (c pgConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	asText := []any{pgx.QueryResultFormats{pgx.TextFormatCode}}
	rows, err := c.pgx.Query(ctx, query, append(asText, argumentValues(args)...)...)
	if err != nil {
		return nil, err
	}
	return pgRows{rows, c.pgx.TypeMap()}, nil
}

func argumentValues(args []driver.NamedValue) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	return values
}

type pgRows struct {
	rows  pgx.Rows
	types *pgtype.Map
}

func (r pgRows) Columns() []string {
	var names []string
	for _, field := range r.rows.FieldDescriptions() {
		names = append(names, field.Name)
	}
	return names
}

func (r pgRows) Close() error {
	r.rows.Close()
	return r.rows.Err()
}

func (r pgRows) Next(row []driver.Value) (err error) {
	if !r.rows.Next() {
		if err := r.rows.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	for i, text := range r.rows.RawValues() {
		oid := r.rows.FieldDescriptions()[i].DataTypeOID
		switch known, ok := r.types.TypeForOID(oid); {
		case text == nil:
			row[i] = nil
		case !ok:
			row[i] = string(text)
		default:
			if row[i], err = known.Codec.DecodeDatabaseSQLValue(r.types, oid, pgx.TextFormatCode, text); err != nil {
				return err
			}
		}
	}
	return nil
}

package postgresql

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/pgfamily"
	"github.com/dray-sync/dray/plugins/internal/sqldriver"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

func (c *conn) isCockroach() bool { return c.pg.ParameterStatus("crdb_version") != "" }

// isRedshift goes by the version from which Redshift was forked.
func (c *conn) isRedshift() bool {
	return strings.HasPrefix(c.pg.ParameterStatus("server_version"), "8.0")
}

// majorVersion is 0 if the server does not say.
func (c *conn) majorVersion() (major int) {
	_, _ = fmt.Sscanf(c.pg.ParameterStatus("server_version"), "%d", &major)
	return major
}

// needsPlainSQL reports whether the server cannot give the results of this query by COPY BINARY.
func (c *conn) needsPlainSQL(ctx context.Context, query string) (bool, error) {
	if c.plainSQL || c.isCockroach() || c.isRedshift() {
		return true, nil
	}
	_, err := c.pg.CopyTo(ctx, io.Discard, "COPY ("+query+") TO STDOUT (FORMAT binary)")
	err = c.classify(ctx, err)
	if engine.IsPermanent(err) {
		return true, nil
	}
	return false, err
}

// plainReader reads all values as text, from a server that has PostgreSQL's protocol but not its binary forms.
type plainReader struct{ *conn }

func textSchema(fields []pgconn.FieldDescription) engine.Schema {
	types := pgtype.NewMap()
	schema := make(engine.Schema, len(fields))
	for i, f := range fields {
		t := sqldriver.ColumnType{Name: f.Name, Type: otherType}
		if known, ok := types.TypeForOID(f.DataTypeOID); ok {
			t.Type = known.Name
		}
		if m := f.TypeModifier - modifierStart; f.DataTypeOID == pgtype.NumericOID && m >= 0 {
			t.Precision, t.Scale = int(m>>16), int(m<<21>>21)
		}
		schema[i] = pgfamily.TextField(t)
	}
	return schema
}

func (r plainReader) Describe(ctx context.Context, query string) (schema engine.Schema, _ error) {
	err := r.settled(ctx, func() error {
		statement, err := r.pg.Prepare(ctx, "", query, nil)
		if err == nil {
			schema = textSchema(statement.Fields)
		}
		return r.classify(ctx, err)
	})
	return schema, err
}

func (r plainReader) Stream(ctx context.Context, query string, rows *sqlread.Rows) error {
	if rows.Raw {
		return engine.BadKey("mandatoryEncoding", "needs COPY BINARY, which this server lacks or plainSql turns off")
	}
	return r.settled(ctx, func() error {
		running, stop := context.WithCancel(ctx)
		defer stop()
		result := r.pg.ExecParams(running, query, nil, nil, nil, nil)
		err := readText(result, rows)
		if err != nil {
			stop()
			_, _ = result.Close() // It fails for being stopped.
			return err
		}
		_, err = result.Close()
		return r.classify(ctx, err)
	})
}

func (r plainReader) SplitKey(expression string, field engine.Field) (sqlread.Key, bool) {
	return pgfamily.TextSplitKey(expression, field, r.Literal)
}

// readText leaves the server's errors in result.
func readText(result *pgconn.ResultReader, rows *sqlread.Rows) error {
	var parsers []func(*engine.Column, []byte) error
	for result.NextRow() {
		if parsers == nil {
			schema := textSchema(result.FieldDescriptions())
			err := rows.Begin(schema)
			if err != nil {
				return err
			}
			for _, field := range schema {
				parsers = append(parsers, textParser(field, rows))
			}
		}
		for i, value := range result.Values() {
			if value == nil {
				rows.Columns[i].AppendNull()
				continue
			}
			err := parsers[i](rows.Columns[i], value)
			if err != nil {
				rows.Spoil(i, err)
			}
		}
		err := rows.End()
		if err != nil {
			return err
		}
	}
	return nil
}

// textParser appends nothing if it fails.
func textParser(field engine.Field, rows *sqlread.Rows) func(*engine.Column, []byte) error {
	switch field.Kind {
	case engine.Text:
		return rows.AppendText
	case engine.Bool:
		return func(c *engine.Column, text []byte) error {
			c.AppendInt(int64(bytes.Count(text, []byte("t")))) // The server prints t or f.
			return nil
		}
	case engine.Bytes:
		return func(c *engine.Column, text []byte) error {
			digits, isHex := strings.CutPrefix(string(text), `\x`)
			value, err := hex.DecodeString(digits)
			if err != nil || !isHex {
				return fmt.Errorf("%.64s is not in bytea's hex form: read the column by encode(..., 'hex')", text)
			}
			c.AppendBytes(value)
			return nil
		}
	}
	parse := engine.Formats{}.Parser(field.Kind)
	return func(c *engine.Column, text []byte) error {
		_, err := parse(c, text)
		return err
	}
}

package postgresql

import (
	"context"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

// connectReader gives a reader the usual session, or else another that the server needs.
func connectReader(ctx context.Context, env *engine.Env, login sqlconn.Login) (sqlread.Session, error) {
	c, gauss, err := connectOrGauss(ctx, env, login)
	switch {
	case err != nil:
		return nil, err
	case gauss != nil:
		return gauss, nil
	}
	plain, err := c.needsPlainSQL(ctx, "SELECT 1")
	switch {
	case err != nil:
		c.Close()
		return nil, err
	case plain:
		return plainReader{c}, nil
	case c.pooled != nil:
		return pooledReader{c}, nil
	}
	return c, nil
}

// pooledReader describes queries under the session's settings.
type pooledReader struct{ *conn }

func (r pooledReader) Describe(ctx context.Context, query string) (schema engine.Schema, _ error) {
	err := r.settled(ctx, func() (err error) {
		schema, err = r.conn.Describe(ctx, query)
		return err
	})
	return schema, err
}

// Decoding knows that the server converts text to UTF-8, unless it has no encoding of its own.
func (c *conn) Decoding() sqlread.Decoding {
	if c.pg.ParameterStatus("server_encoding") == "SQL_ASCII" {
		return sqlread.AsStored
	}
	return sqlread.AsDeclared
}

package sqldriver

import (
	"context"
	"database/sql/driver"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// MayUse reports whether the login can write a ledger that exists. For one that does not, it asks mayCreate, which gives a number.
func (c *Conn) MayUse(ctx context.Context, ledger, mayCreate string) (bool, error) {
	if err := c.Exec(ctx, "DELETE FROM "+ledger+" WHERE 1 = 0"); !engine.IsPermanent(err) {
		return err == nil, err
	}
	may, err := c.Count(ctx, mayCreate)
	return may > 0, err
}

// Keep adds to the rows that the server says it has taken in the present load.
func (c *Conn) Keep(rows int) { c.kept += rows }

// Kept is the sum of what Keep has been given in the present load.
func (c *Conn) Kept() int { return c.kept }

// Write runs a prepared statement of a load, and passes the server's count to Keep.
func (c *Conn) Write(ctx context.Context, statement driver.Stmt, values ...driver.Value) error {
	result, err := Run(ctx, statement, values...)
	if err != nil {
		return err
	}
	rows, err := result.RowsAffected()
	c.Keep(int(rows))
	return err
}

// Target is a table whose rows are written by load, which path names, and which counts them by Write or Keep.
// An error that blames their data becomes a [sqlwrite.Refusal].
func (c *Conn) Target(l Layout, path string, load func(context.Context, []sqlwrite.Row) error) *sqlwrite.Table {
	return &sqlwrite.Table{
		Columns: l.Columns, Ledger: l.Ledger, Path: path, Transactional: true,
		Upserts: l.Upserts(),
		Load: func(ctx context.Context, rows []sqlwrite.Row) (int, error) {
			c.kept = 0
			err := load(ctx, rows)
			if c.BlamesData(err) {
				return 0, &sqlwrite.Refusal{Reason: strings.TrimSpace(err.Error())}
			}
			return min(c.kept, len(rows)), err
		},
	}
}

// BlamesData makes a Conn a [sqlwrite.Judge].
func (c *Conn) BlamesData(err error) bool { return err != nil && c.Judge(err) == BadData }

package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

const (
	// lockSettings bound the wait for a lock, and have the server end a session that holds one and falls silent.
	// Without autocommit, InnoDB's own locks make LOCK TABLES wait for the transactions that have written.
	lockSettings = "SET SESSION lock_wait_timeout = 2, SESSION innodb_lock_wait_timeout = 2, " +
		"SESSION wait_timeout = 10, SESSION autocommit = 0, SESSION innodb_table_locks = 1"
	// looseTablesSQL gives the views, and the tables that no snapshot covers, with their engine.
	looseTablesSQL = `SELECT TABLE_NAME, ENGINE FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s
		AND (ENGINE IS NULL
		OR ENGINE NOT IN (SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES'))`
	tablesPerQuery = 100
)

var _ sqlread.Keeper = (*conn)(nil)

func (c *conn) VetSnapshot(ctx context.Context, tables []string, more bool) error {
	version, err := c.ask(ctx, "VERSION()")
	if err != nil {
		return err
	}
	if c.isDoris || tidbVersion.MatchString(version[0]) {
		return engine.BadKey("snapshot", "TiDB, Doris and StarRocks have no lock to start sessions together: "+
			"remove the key; on TiDB, set tidb_snapshot in session")
	}
	for _, table := range tables {
		schema, name := naming().Qualified(table)
		rows, err := c.Query(ctx, fmt.Sprintf(looseTablesSQL, c.database(schema))+" AND TABLE_NAME = "+c.Literal(name))
		switch {
		case err != nil:
			return err
		case len(rows) > 0 && rows[0][1] != nil:
			return engine.BadKey("snapshot", "%s is a table of %s, which has no transactions and so no snapshot: "+
				"leave it out, or run ALTER TABLE %[1]s ENGINE = InnoDB", table, *rows[0][1])
		}
		more = more || len(rows) > 0
	}
	if !more {
		return nil
	}
	rows, err := c.Query(ctx, fmt.Sprintf(looseTablesSQL, c.database(""))+" AND ENGINE IS NOT NULL ORDER BY 1 LIMIT 10")
	for _, row := range rows {
		c.env.Warnf("if the job's queries or views read %s, its rows are not of the snapshot, "+
			"since %s has no transactions",
			sqlconn.Text(row[0]), sqlconn.Text(row[1]))
	}
	return err
}

// HoldCommits locks only the tables, if they are known and the login may. Galera's other nodes do not heed that lock.
func (c *conn) HoldCommits(ctx context.Context, tables []string) (string, error) {
	facts, err := c.ask(ctx, "@@wsrep_on", "CURRENT_USER()", "DATABASE()")
	if err == nil {
		err = c.Exec(ctx, lockSettings)
	}
	if err != nil {
		return "", err
	}
	const global = "FLUSH TABLES WITH READ LOCK"
	lock, grant := global, "RELOAD ON *.*"
	if len(tables) > 0 && facts[0] != "1" && facts[0] != "ON" {
		schema, _ := naming().Qualified(tables[0])
		lock = "LOCK TABLES " + strings.Join(tables, " READ, ") + " READ"
		grant = "LOCK TABLES ON " + naming().Quote(cmp.Or(schema, facts[2])) + ".*"
	}
	err = c.Exec(ctx, lock)
	if isRefusal(err) && lock != global {
		if second := c.Exec(ctx, global); !isRefusal(second) {
			err = second
		}
	}
	if isRefusal(err) {
		return "", fmt.Errorf("%w: the sessions start together under a short lock: run GRANT %s TO %s, "+
			"or, in a job without changes, set speed.channel to 1, which needs no lock",
			err, grant, quoteAccount(facts[1]))
	} else if err != nil {
		return "", err
	}
	return c.logPosition(ctx)
}

// logPosition is as a binlog gives it. It is empty if there is none, or the login may not see it.
func (c *conn) logPosition(ctx context.Context) (string, error) {
	end, err := c.logEnd(ctx)
	if isRefusal(err) || err == nil && end.file == "" {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return end.String(), nil
}

// BeginSnapshot opens the tables before the savepoint on MySQL 5, so that they stay locked against TRUNCATE.
// That server would find a truncated table empty, where later ones fail the query.
func (c *conn) BeginSnapshot(ctx context.Context, tables []string) error {
	statements := []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT",
	}
	if c.isFive {
		for some := range slices.Chunk(tables, tablesPerQuery) {
			joined := strings.Join(some, " WHERE 0 UNION ALL SELECT 1 FROM ")
			statements = append(statements, "SELECT 1 FROM "+joined+" WHERE 0")
		}
	}
	for _, statement := range append(statements, "SAVEPOINT dray_snapshot") {
		if err := c.Exec(ctx, statement); err != nil {
			return err
		}
	}
	c.inSnapshot = true
	return nil
}

// ReuseSnapshot proves by the savepoint that the transaction is still the same. That also frees the tables it has read.
func (c *conn) ReuseSnapshot(ctx context.Context, env *engine.Env) error {
	c.env, c.wire.limit = env, 0
	if err := c.Exec(ctx, "ROLLBACK TO SAVEPOINT dray_snapshot"); err != nil {
		return err
	}
	return c.pin(ctx)
}

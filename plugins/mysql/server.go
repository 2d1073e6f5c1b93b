package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

var tidbVersion = regexp.MustCompile(`-TiDB-v(\d+)\.(\d+)`)

// ownVersion matches MySQL, Percona and MariaDB. Their relatives add their names, and have loaders of their own.
var ownVersion = lazy.Regexp(`^[\d.]+($|-log|-\d|-MariaDB)`)

// identify learns what it takes to end this session from another, and what a server that is not MySQL lacks.
func (c *conn) identify(ctx context.Context) error {
	values, err := c.ask(ctx,
		"CONNECTION_ID()", "CONCAT_WS(':', @@hostname, @@port, @@server_id)", "VERSION()", "@@innodb_buffer_pool_size")
	if err != nil {
		return err
	}
	c.id, c.server = values[0], values[1]
	c.isRelative = !ownVersion().MatchString(values[2])
	c.isFive = strings.HasPrefix(values[2], "5.")
	// Before 7.6, TiDB's LOAD DATA commits the transaction around it. Savepoints came with 6.2.
	c.address.mayLoad = c.address.mayLoad && !isTiDBBefore(values[2], 7, 6)
	c.address.plainSQL = c.address.plainSQL || isTiDBBefore(values[2], 6, 2)
	if values[3] != "" {
		return nil
	}
	// Doris and StarRocks announce a version of MySQL, and are known by a variable that they share.
	strict, err := c.ask(ctx, "@@enable_insert_strict")
	if err == nil && strict[0] != "" {
		c.isDoris, c.address.plainSQL = true, true
	}
	return err
}

func isTiDBBefore(version string, major, minor int) bool {
	m := tidbVersion.FindStringSubmatch(version)
	if m == nil {
		return false
	}
	hasMajor, _ := strconv.Atoi(m[1]) // Both are digits.
	hasMinor, _ := strconv.Atoi(m[2])
	return slices.Compare([]int{hasMajor, hasMinor}, []int{major, minor}) < 0
}

// endSession ends the session that has this CONNECTION_ID(), unless it has ended by itself. It does nothing behind
// ProxySQL, which takes the number for one of its own, and would end a stranger's session.
func (c *conn) endSession(ctx context.Context, id string) error {
	// ProxySQL answers this by itself only if it is spelled just so.
	rows, err := c.Query(ctx, "select @@version_comment limit 1")
	switch {
	case err != nil && !isRefusal(err):
		return err
	case len(rows) > 0 && sqlconn.Text(rows[0][0]) == "(ProxySQL)":
		return nil
	}
	if c.isFive && !strings.HasPrefix(id, "QUERY ") {
		if ended, err := c.letEnd(ctx, id); ended || err != nil {
			return err
		}
	}
	return c.tryExec(ctx, "KILL "+id)
}

// letEnd gives a session whose client has gone a moment to end by itself. MySQL 5 closes the socket of a killed session
// under its thread. If another connection gets that descriptor first, the thread keeps its locks until wait_timeout.
func (c *conn) letEnd(ctx context.Context, id string) (ended bool, _ error) {
	const patience, pause, errorUnknownThread = time.Second, 10 * time.Millisecond, 1094
	for start := time.Now(); time.Since(start) < patience; {
		switch err := c.Exec(ctx, "KILL QUERY "+id); {
		case hasNumber(err, errorUnknownThread):
			return true, nil
		case isRefusal(err):
			return false, nil
		case err != nil:
			return false, err
		}
		if !wait.Pause(ctx, pause) {
			return false, ctx.Err()
		}
	}
	return false, nil
}

// explainLimit adds the mend to the errors by which servers refuse a large transaction.
func explainLimit(err error, refusal *gomysql.MySQLError) error {
	limit, found := map[uint16]string{
		1197: "max_binlog_cache_size",
		1534: "max_binlog_cache_size",
		1705: "max_binlog_stmt_cache_size",
		3100: "group_replication_transaction_size_limit",
		8004: "txn-total-size-limit",
	}[refusal.Number]
	if !found {
		return err
	}
	return fmt.Errorf("%w: a task is one transaction, and this one may be past the server's %s: "+
		"make smaller ones with splitPk and more channels in the reader, or with commitEvery in the writer", err, limit)
}

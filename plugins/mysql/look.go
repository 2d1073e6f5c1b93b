package mysql

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/pending"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Each of these queries takes the id of the session that waits, and gives ids of others.
const (
	rowLocksSQL = `SELECT b.trx_mysql_thread_id FROM information_schema.INNODB_TRX w
		JOIN %s l ON l.requesting_%[2]s = w.trx_id JOIN information_schema.INNODB_TRX b ON b.trx_id = l.blocking_%[2]s
		WHERE w.trx_mysql_thread_id = %%s`
	// metadataLocksSQL also gives holders of a weak lock, behind whom the session that blocks this one may be waiting.
	metadataLocksSQL = `SELECT ht.PROCESSLIST_ID FROM performance_schema.threads wt
		JOIN performance_schema.metadata_locks w ON w.OWNER_THREAD_ID = wt.THREAD_ID AND w.LOCK_STATUS = 'PENDING'
		JOIN performance_schema.metadata_locks h ON h.OBJECT_TYPE = w.OBJECT_TYPE AND h.LOCK_STATUS = 'GRANTED'
			AND h.OBJECT_SCHEMA <=> w.OBJECT_SCHEMA AND h.OBJECT_NAME <=> w.OBJECT_NAME
		JOIN performance_schema.threads ht ON ht.THREAD_ID = h.OWNER_THREAD_ID AND ht.THREAD_ID <> wt.THREAD_ID
		WHERE wt.PROCESSLIST_ID = %s`
	// suspectsSQL is for a server that does not say who has a metadata lock. It gives the sessions of the same database
	// whose state or transaction is older than the wait.
	suspectsSQL = `SELECT p.ID FROM information_schema.PROCESSLIST w
		JOIN information_schema.PROCESSLIST p ON p.ID <> w.ID AND p.DB = w.DB AND p.ID <> CONNECTION_ID()
		LEFT JOIN information_schema.INNODB_TRX t ON t.trx_mysql_thread_id = p.ID
		WHERE w.ID = %s AND (p.TIME >= w.TIME OR t.trx_started <= NOW() - INTERVAL w.TIME SECOND)`
)

const (
	// sessionsSQL puts first those that wait for no one, and then those with the oldest transaction.
	sessionsSQL = `SELECT p.ID, p.USER, p.HOST,
		IF(p.COMMAND = 'Sleep', IF(t.trx_id IS NULL, 'idle', 'idle in transaction'),
			COALESCE(NULLIF(p.STATE, ''), p.COMMAND)),
		GREATEST(p.TIME, COALESCE(TIMESTAMPDIFF(SECOND, t.trx_started, NOW()), 0)), LEFT(p.INFO, 1000)
		FROM information_schema.PROCESSLIST p
		LEFT JOIN information_schema.INNODB_TRX t ON t.trx_mysql_thread_id = p.ID WHERE p.ID IN (%s)
		ORDER BY COALESCE(p.STATE, '') LIKE 'Waiting for%%' OR t.trx_wait_started IS NOT NULL, t.trx_id IS NULL,
			t.trx_started, p.TIME LIMIT 10`
	ownSQL      = "SELECT COMMAND, STATE FROM information_schema.PROCESSLIST WHERE ID = %s"
	lockWaitSQL = `SELECT 1 FROM information_schema.INNODB_TRX
		WHERE trx_state = 'LOCK WAIT' AND trx_mysql_thread_id = %s`
)

func (c *conn) peer() pending.Peer {
	return pending.Peer{Name: "MySQL at " + c.addr(), QuotesText: true}
}

// meet has a wait on this session look for its cause. The look shares nothing that either session changes.
func (c *conn) meet() {
	peer, address, host, id, server := c.peer(), *c.address, c.host, c.id, c.server
	peer.Look = func(ctx context.Context, _ string) pending.Sight {
		env := &engine.Env{Log: slog.New(slog.DiscardHandler), Warn: func(string) {}}
		other := &conn{env: env, address: new(address), host: host}
		if err := other.open(ctx, nil); err != nil {
			return sqlconn.NoSecondConnection(ctx, err)
		}
		defer func() {
			other.abandoned = false
			other.Close()
		}()
		// Behind a load balancer, the same id on another server is a stranger's.
		if other.server != server || id == "" {
			return pending.Sight{}
		}
		return other.lookAt(ctx, id)
	}
	c.dialer.Line.Meet(peer)
}

func (c *conn) lookAt(ctx context.Context, id string) pending.Sight {
	own, err := c.Query(ctx, fmt.Sprintf(ownSQL, id))
	if err != nil || len(own) == 0 {
		return pending.Sight{Note: "the server does not show what it does"}
	}
	switch command, state := sqlconn.Text(own[0][0]), sqlconn.Text(own[0][1]); {
	case command == "Sleep":
		return sqlconn.NotArriving()
	case strings.HasPrefix(state, "Waiting for") && strings.HasSuffix(state, "lock") || state == "User lock":
		return c.lookAtMetadataLock(ctx, id, state)
	}
	switch waits, err := c.Query(ctx, fmt.Sprintf(lockWaitSQL, id)); {
	case err != nil:
		return pending.Sight{
			State: pending.Working, Note: "or it waits for a row lock, which a login with PROCESS would be shown",
		}
	case len(waits) == 0:
		return pending.Sight{State: pending.Working}
	}
	sight := pending.Sight{State: pending.Locked}
	sight.Blockers = c.sessionsOf(ctx, id,
		fmt.Sprintf(rowLocksSQL, "performance_schema.data_lock_waits", "engine_transaction_id"),
		fmt.Sprintf(rowLocksSQL, "information_schema.INNODB_LOCK_WAITS", "trx_id"))
	if sight.Blockers == nil {
		sight.Note = "a login with SELECT on performance_schema would be shown whose"
	}
	return sight
}

func (c *conn) lookAtMetadataLock(ctx context.Context, id, state string) pending.Sight {
	sight := pending.Sight{State: pending.Locked, Note: fmt.Sprintf("its state is %q", state)}
	if sight.Blockers = c.sessionsOf(ctx, id, metadataLocksSQL); sight.Blockers == nil {
		sight.Blockers, sight.Guessed = c.sessionsOf(ctx, id, suspectsSQL), true
	}
	if sight.Blockers == nil {
		sight.Note += ", and a login with PROCESS and SELECT on performance_schema may be shown whose the lock is"
	}
	return sight
}

// sessionsOf describes those that the first of these queries names which the server answers.
func (c *conn) sessionsOf(ctx context.Context, id string, queries ...string) (sessions []pending.Session) {
	var ids []string
	for i := 0; i < len(queries) && ids == nil; i++ {
		rows, _ := c.Query(ctx, fmt.Sprintf(queries[i], id)) // The table or the privilege may be missing.
		for _, row := range rows {
			ids = append(ids, fmt.Sprint(sqlconn.Int64(row[0])))
		}
	}
	if ids == nil {
		return nil
	}
	rows, _ := c.Query(ctx, fmt.Sprintf(sessionsSQL, strings.Join(ids, ", ")))
	for _, row := range rows {
		sessions = append(sessions, pending.Session{
			ID: sqlconn.Text(row[0]), User: sqlconn.Text(row[1]) + "@" + sqlconn.Text(row[2]),
			State: sqlconn.Text(row[3]), Age: time.Duration(sqlconn.Int(row[4])) * time.Second,
			Query: sqlconn.Text(row[5]),
		})
	}
	return sessions
}

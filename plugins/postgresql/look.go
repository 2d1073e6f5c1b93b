package postgresql

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dray-sync/dray/internal/pending"
	"github.com/dray-sync/dray/plugins/internal/pgfamily"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// waitSQL gives a session, and then all that it waits for, however indirectly. Those that wait for no one come first.
const waitSQL = `WITH RECURSIVE own AS (
		SELECT pid FROM pg_catalog.pg_stat_activity WHERE %s ORDER BY query_start LIMIT 1
	), chain(pid) AS (
		SELECT pid FROM own UNION SELECT unnest(pg_catalog.pg_blocking_pids(pid)) FROM chain
	)
	SELECT pid, usename, application_name, state, extract(epoch FROM now() - COALESCE(xact_start, state_change))::int,
		left(query, 1000), wait_event_type
	FROM chain LEFT JOIN pg_catalog.pg_stat_activity USING (pid)
	ORDER BY pid IN (SELECT pid FROM own) DESC, wait_event_type IS NOT DISTINCT FROM 'Lock', xact_start LIMIT 10`

// meet has a wait on this session name its server, and look there for the cause.
func (c *conn) meet(config *pgconn.Config) {
	process, isPooled, address := c.pg.PID(), c.pooled != nil, c.pg.Conn().RemoteAddr().String()
	look := func(ctx context.Context, statement string) pending.Sight {
		if !isPooled {
			return lookAt(ctx, config, address, fmt.Sprint("usename = session_user AND pid = ", process))
		}
		// A pooler hides the process, so the statement has to tell it.
		start := pgfamily.Literal(strings.ToValidUTF8(statement, ""))
		return lookAt(ctx, config, address, "usename = session_user AND datname = current_database() AND "+
			"state = 'active' AND pid <> pg_backend_pid() AND strpos(query, "+start+") = 1")
	}
	c.dialer.Line.Meet(pending.Peer{Name: "PostgreSQL at " + address, Look: look})
}

// lookAt asks on a connection of its own, which goes to this address whichever of the URL's hosts that is.
func lookAt(ctx context.Context, config *pgconn.Config, address, session string) pending.Sight {
	dialer := new(sqlconn.Dialer)
	defer dialer.Close()
	config = config.Copy()
	config.BuildFrontend = plainFrontend
	config.DialFunc = func(ctx context.Context, network, to string) (net.Conn, error) {
		if to != address {
			return nil, errors.New("the session is on another host")
		}
		return dialer.DialContext(ctx, network, to)
	}
	other, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return sqlconn.NoSecondConnection(ctx, err)
	}
	defer other.Close(ctx)
	result := other.ExecParams(ctx, fmt.Sprintf(waitSQL, session), nil, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return pending.Sight{Note: "the server does not show what it does"}
	}
	return sightOf(result.Rows)
}

func sightOf(rows [][][]byte) (sight pending.Sight) {
	for _, row := range rows[1:] {
		blocker := pending.Session{
			ID: string(row[0]), User: string(row[1]), Application: string(row[2]), State: string(row[3]),
			Age: time.Duration(sqlconn.Int(new(string(row[4])))) * time.Second, Query: string(row[5]),
		}
		switch {
		case blocker.ID == "0":
			blocker.State = "a prepared transaction, in pg_prepared_xacts"
		case blocker.State == "" && blocker.Query != "":
			blocker.Query, sight.Note = "", "a login with pg_read_all_stats would be shown more"
		}
		sight.Blockers = append(sight.Blockers, blocker)
	}
	switch state, waitsFor := string(rows[0][3]), string(rows[0][6]); {
	case sight.Blockers != nil || waitsFor == "Lock":
		sight.State = pending.Locked
	case strings.HasPrefix(state, "idle") || waitsFor == "Client":
		return sqlconn.NotArriving()
	case state == "active":
		sight.State = pending.Working
	}
	return sight
}

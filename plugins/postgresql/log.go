package postgresql

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

const (
	// oldestLogVersion is the first that publishes a partition's changes as its root's.
	oldestLogVersion = 130000
	// binaryLogVersion is the first whose pgoutput sends values in binary.
	binaryLogVersion = 140000
	// pollPause is the time between two looks at something that the server does not announce.
	pollPause = 20 * time.Millisecond

	serverSQL = `SELECT json_build_object('ID', system_identifier::text, 'Standby', pg_is_in_recovery(),
		'Version', current_setting('server_version_num')::int) FROM pg_control_system()`
	// logEndSQL gives the end of the log on disk and in memory, and the milliseconds within which the server
	// promises to flush an asynchronous commit.
	logEndSQL = `SELECT json_build_object('Flushed', pg_current_wal_flush_lsn() - '0/0',
		'Inserted', pg_current_wal_insert_lsn() - '0/0', 'Delay', 3 * setting::int)
		FROM pg_settings WHERE name = 'wal_writer_delay'`
)

// changeLog reads the write-ahead log through a publication and a replication slot, both named as the stream is.
type changeLog struct {
	sqlread.LogRequest
	env *engine.Env
	// control is an ordinary session. Use it through session, which replaces a broken one.
	control *conn
	server  logServer
	// confirmed is the LSN that the slot may move to.
	confirmed atomic.Uint64
}

type logServer struct {
	ID      string
	Version int
	Standby bool
}

type logEnd struct {
	Flushed, Inserted uint64
	Delay             int
}

var _ engine.Log = (*changeLog)(nil)

func openLog(ctx context.Context, env *engine.Env, request sqlread.LogRequest) (engine.Log, error) {
	l := &changeLog{LogRequest: request, env: env}
	if _, err := l.session(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *changeLog) session(ctx context.Context) (*conn, error) {
	if l.control != nil && !l.control.pg.IsClosed() {
		return l.control, nil
	}
	l.Close()
	s, err := l.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l.server, err = identify(ctx, s)
	if err != nil {
		s.Close()
		return nil, err
	}
	l.control = s.(*conn)
	return l.control, nil
}

// identify refuses all but a direct session on a PostgreSQL primary.
func identify(ctx context.Context, s sqlread.Session) (logServer, error) {
	if _, isPooled := s.(pooledReader); isPooled {
		return logServer{}, engine.BadKey("changes",
			"cannot be read through a pooler: put the server's own host and port in jdbcUrl")
	}
	c, isPostgreSQL := s.(*conn)
	if !isPostgreSQL {
		return logServer{}, engine.BadKey("changes",
			"needs PostgreSQL itself, without plainSql, and not a fork such as "+
				"openGauss, CockroachDB or Redshift: use incremental, or mirror in the writer")
	}
	found, err := queryJSON[logServer](ctx, c, serverSQL)
	switch {
	case engine.IsPermanent(err):
		return logServer{}, fmt.Errorf("changes needs PostgreSQL 13 or later, and EXECUTE on pg_control_system(): %w",
			err)
	case err != nil:
		return logServer{}, err
	case found[0].Version < oldestLogVersion:
		return logServer{}, engine.BadKey("changes", "needs PostgreSQL 13 or later, and the server is %s: "+
			"use incremental, or mirror in the writer", c.pg.ParameterStatus("server_version"))
	case found[0].Standby:
		return logServer{}, engine.BadKey("changes", "cannot be read from a standby: put the primary in jdbcUrl")
	}
	return found[0], nil
}

// queryJSON runs a query whose one column is JSON.
func queryJSON[T any](ctx context.Context, c *conn, sql string) ([]T, error) {
	rows, err := c.query(ctx, sql)
	values := make([]T, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = json.Unmarshal([]byte(sqlconn.Text(rows[i][0])), &values[i])
	}
	return values, err
}

func (c *conn) logEnd(ctx context.Context) (logEnd, error) {
	found, err := queryJSON[logEnd](ctx, c, logEndSQL)
	if err != nil {
		return logEnd{}, err
	}
	return found[0], nil
}

func (l *changeLog) positionAt(lsn uint64) engine.Position {
	return position{lsn: pglogrepl.LSN(lsn), server: l.server.ID}.text()
}

// Now gives the end of the log on disk, since the server sends no more than that. It first waits for the
// asynchronous commits that may be in memory. What stays there for longer is not a commit.
func (l *changeLog) Now(ctx context.Context) (engine.Position, error) {
	c, err := l.session(ctx)
	if err != nil {
		return "", err
	}
	first, err := c.logEnd(ctx)
	deadline := time.Now().Add(time.Duration(first.Delay) * time.Millisecond)
	end := first
	for err == nil && end.Flushed < first.Inserted && time.Now().Before(deadline) {
		if !wait.Pause(ctx, pollPause) {
			return "", ctx.Err()
		}
		end, err = c.logEnd(ctx)
	}
	if err != nil {
		return "", err
	}
	return l.positionAt(end.Flushed), nil
}

// Reached is false for another server's position, so that Follow gets to refuse it.
func (*changeLog) Reached(at, goal engine.Position) bool {
	here, err := parsePosition(at)
	if err != nil {
		return false
	}
	there, err := parsePosition(goal)
	comparable := here.server == there.server || here.server == "" || there.server == ""
	return err == nil && comparable && max(here.lsn, here.flushed) >= there.lsn
}

func (l *changeLog) Confirm(at engine.Position) {
	if p, err := parsePosition(at); err == nil && p.snapshot == nil {
		l.confirmed.Store(uint64(p.lsn))
	}
}

func (l *changeLog) Backlog(ctx context.Context, at engine.Position) (behind, retained int64, _ error) {
	c, err := l.session(ctx)
	if err != nil {
		return 0, 0, err
	}
	s, err := l.slot(ctx, c)
	if err != nil {
		return 0, 0, err
	}
	end, err := c.logEnd(ctx)
	if err != nil {
		return 0, 0, err
	}
	if s != nil && s.Here && s.Restart > 0 {
		retained = max(int64(end.Flushed-s.Restart), 0)
	}
	if at == "" {
		return 0, retained, nil
	}
	p, err := parsePosition(at)
	return max(int64(end.Flushed-uint64(max(p.lsn, p.flushed))), 0), retained, err
}

func (l *changeLog) Close() {
	if l.control != nil {
		l.control.Close()
		l.control = nil
	}
}

package sqlwrite

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// streamStep names the mark of a stream's transactions.
const streamStep = "stream"

// stream is an [engine.StreamStore].
type stream struct {
	Session
	writer *Writer
	env    *engine.Env
	// table is SQL for dray_streams.
	name, table string

	fence engine.Fence
	// holder is this store's token, and turn counts its commits.
	holder string
	turn   int64
	head   streamHead
	// isLong says that the stored head may have more than one piece.
	isLong, inTransaction bool
	// hasSavepoint says that the open transaction has one.
	hasSavepoint bool
	// scratch lists the tables that this store has made for its own use.
	scratch []string
}

var _ engine.Applier = (*Writer)(nil)

// OpenStream makes a Writer an [engine.Applier].
func (w *Writer) OpenStream(ctx context.Context, env *engine.Env, name string) (engine.StreamStore, error) {
	key, where := w.replacing()
	switch {
	case len(w.tables) > 1:
		return nil, engine.BadKey("connection", "names %d tables, but changes go to one: name one", len(w.tables))
	case strings.Contains(w.Connection[0].JdbcURL, engine.SampleTable):
		return nil, engine.BadKey("connection[0].jdbcUrl",
			"has ${table}, but changes go to one database, in one transaction: put ${table} in the table's name only")
	case where != "":
		return nil, engine.BadKey(key+".where", "cannot go with changes, which Dray cannot hold against SQL: remove it")
	}
	s, err := w.open(ctx, env, 0, w.Session)
	if err != nil {
		return nil, err
	}
	return &stream{Session: s, writer: w, env: env, name: name, table: w.streamsTable(s.Naming())}, nil
}

// streamsTable is in the schema that the job names, or else in the login's own. The job's table need not exist yet.
func (w *Writer) streamsTable(naming sqlconn.Naming) string {
	name := w.tables[0].name
	parts := naming.Split(name)
	if len(parts) < 2 || strings.Contains(strings.ToLower(parts[len(parts)-2]), engine.SampleTable) {
		return sqlconn.StreamsName
	}
	return strings.Join(append(naming.QuoteAll(parts[:len(parts)-1]), sqlconn.StreamsName), ".")
}

func (s *stream) Take(ctx context.Context, fence engine.Fence) (none engine.StreamState, _ error) {
	if err := s.rollback(ctx); err != nil {
		return none, err
	}
	if err := s.createTable(ctx); err != nil {
		return none, err
	}
	s.fence, s.holder, s.turn = fence, "", 0
	if err := s.begin(ctx); err != nil {
		return none, err
	}
	holder := rand.Text()
	err := s.Exec(ctx,
		fmt.Sprintf("UPDATE %s SET holder = %s, turn = 0 WHERE %s", s.table, s.Literal(holder), s.headRow()))
	if err != nil {
		return none, err
	}
	state, err := s.readState(ctx)
	if err != nil {
		return none, err
	}
	s.head, s.isLong = streamHead{streamFormat, state.Position, state.Committed}, true
	if state.Holder == "" {
		state.Holder = holder
		if err := s.insertPieces(ctx, headEntry, holder, 0, pieces(s.head)); err != nil {
			return none, err
		}
	}
	// The row is locked by now, so a successor's Take comes after this one.
	if err := fence.Check(ctx); err != nil {
		return none, err
	}
	s.holder, s.inTransaction = holder, false
	return state, s.Exec(ctx, "COMMIT")
}

// begin starts a transaction unless one is open, and ends the sessions of earlier holders that are still at one.
func (s *stream) begin(ctx context.Context) error {
	if s.inTransaction {
		return nil
	}
	if err := s.Exec(ctx, s.Syntax().Begin); err != nil {
		return err
	}
	s.inTransaction, s.hasSavepoint = true, false
	for {
		taken, err := s.Mark(ctx, s.name, streamStep)
		if err != nil || taken {
			return err
		}
		if s.holder != "" {
			if err := s.checkTurn(ctx); err != nil {
				return err
			}
		}
		if err := evict(ctx, s.Session, s.fence, s.name, []string{streamStep}); err != nil {
			return err
		}
	}
}

func (s *stream) rollback(ctx context.Context) error {
	if !s.inTransaction {
		return nil
	}
	s.inTransaction = false
	return s.Exec(ctx, "ROLLBACK")
}

// heldRow matches the head only while this store holds the stream.
func (s *stream) heldRow() string {
	return fmt.Sprintf("%s AND holder = %s AND turn = %d", s.headRow(), s.Literal(s.holder), s.turn)
}

func (s *stream) checkTurn(ctx context.Context) error {
	rows, err := s.Query(ctx, "SELECT turn FROM "+s.table+" WHERE "+s.heldRow())
	if err != nil || len(rows) > 0 {
		return err
	}
	_ = s.rollback(ctx) // If it fails, so has the session.
	return engine.ErrFenced
}

func (s *stream) Commit(
	ctx context.Context, at engine.Position, committed time.Time, tables map[string]*engine.StreamTable,
) error {
	if s.holder == "" {
		return engine.ErrFenced
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	if at != "" {
		s.head.Position, s.head.Committed = at, committed
	}
	if err := s.swapHead(ctx); err != nil {
		return err
	}
	if err := s.storeTables(ctx, tables); err != nil {
		return err
	}
	s.inTransaction = false
	return s.Exec(ctx, "COMMIT")
}

// swapHead is the compare-and-swap. Only the update can have made the new turn, so even an old snapshot shows whether
// it found its row.
func (s *stream) swapHead(ctx context.Context) error {
	head := pieces(s.head)
	err := s.Exec(ctx, fmt.Sprintf("UPDATE %s SET turn = %d, body = %s WHERE %s",
		s.table, s.turn+1, s.Literal(head[0]), s.heldRow()))
	if err != nil {
		return err
	}
	s.turn++
	if err := s.checkTurn(ctx); err != nil {
		return err
	}
	if s.isLong {
		if err := s.Exec(ctx, "DELETE FROM "+s.table+" WHERE "+s.entryRows(headEntry)+" AND piece > 0"); err != nil {
			return err
		}
	}
	s.isLong = len(head) > 1
	return s.insertPieces(ctx, headEntry, s.holder, 1, head[1:])
}

func (s *stream) Drop(ctx context.Context) error {
	if err := s.rollback(ctx); err != nil {
		return err
	}
	found, err := exists(ctx, s.Session, s.table)
	if !found {
		return err
	}
	if err := s.Exec(ctx, s.Syntax().Begin); err != nil {
		return err
	}
	if err := s.Exec(ctx, "DELETE FROM "+s.table+" WHERE "+s.ownRows()); err != nil {
		return err
	}
	return s.Exec(ctx, "COMMIT")
}

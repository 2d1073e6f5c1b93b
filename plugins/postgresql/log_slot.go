package postgresql

import (
	"context"
	"fmt"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/wait"
)

const (
	slotSQL = `SELECT json_build_object('Here', database = current_database() AND plugin = 'pgoutput',
		'Holder', active_pid, 'Lost', wal_status = 'lost' OR to_json(s)->>'invalidation_reason' IS NOT NULL,
		'Restart', restart_lsn - '0/0', 'Confirmed', confirmed_flush_lsn - '0/0')
		FROM pg_replication_slots s WHERE slot_name = %s`
	// evictPatience bounds the wait for a slot's holder to end.
	evictPatience = 30 * time.Second

	undefinedObject = "42704"
)

type slot struct {
	// Here is false for a slot of another database or plugin. All of a server's databases share the names of slots.
	Here, Lost bool
	// Holder is the server process that uses the slot, or 0.
	Holder int
	// Confirmed is 0 while the slot is being made.
	Restart, Confirmed uint64
}

// slot is nil if the server has none of the stream's name.
func (l *changeLog) slot(ctx context.Context, c *conn) (*slot, error) {
	found, err := queryJSON[slot](ctx, c, fmt.Sprintf(slotSQL, c.Literal(l.Stream)))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// makeSlot replaces a slot that is invalidated, or that an earlier holder was still making. Follow then refuses
// every position from before.
func (l *changeLog) makeSlot(ctx context.Context, c *conn) error {
	s, err := l.slot(ctx, c)
	if err != nil || s != nil && s.Confirmed != 0 && !s.Lost {
		return err
	}
	if err := l.dropSlot(ctx, c); err != nil {
		return err
	}
	l.env.Log.Info("making a replication slot, which waits for the source's open transactions", "slot", l.Stream)
	err = c.run(ctx, "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; "+
		"SELECT pg_create_logical_replication_slot("+c.Literal(l.Stream)+", 'pgoutput')")
	if err != nil {
		return fmt.Errorf("make the replication slot %s: %w", l.Stream, err)
	}
	return nil
}

func (l *changeLog) dropSlot(ctx context.Context, c *conn) error {
	l.confirmed.Store(0)
	s, err := l.freeSlot(ctx, c)
	if s != nil && s.Here {
		err = c.run(ctx, "SELECT pg_drop_replication_slot("+c.Literal(l.Stream)+")")
	}
	if err != nil && !hasCode(err, undefinedObject) {
		return fmt.Errorf("drop the replication slot %s: %w", l.Stream, err)
	}
	return nil
}

// freeSlot ends the server process that has the slot. It serves an earlier holder of the stream, who may be frozen.
func (l *changeLog) freeSlot(ctx context.Context, c *conn) (*slot, error) {
	deadline := time.Now().Add(evictPatience)
	for {
		s, err := l.slot(ctx, c)
		if s == nil || !s.Here || s.Holder == 0 {
			return s, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the server process %d does not let go of the replication slot %s", s.Holder,
				l.Stream)
		}
		err = c.run(ctx, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = "+
			c.Literal(l.Stream))
		if err != nil {
			return nil,
				fmt.Errorf("the replication slot %s is in use: end its user with SELECT pg_terminate_backend(%d): %w",
					l.Stream, s.Holder, err)
		}
		if !wait.Pause(ctx, pollPause) {
			return nil, ctx.Err()
		}
	}
}

// checkStart is needed because the server silently moves a start that lies before the slot.
func (l *changeLog) checkStart(ctx context.Context, c *conn, from position) error {
	s, err := l.slot(ctx, c)
	if err != nil {
		return err
	}
	end, err := c.logEnd(ctx)
	switch {
	case err != nil:
		return err
	case from.server != l.server.ID:
		return changesLost("the stream began on another server (system identifier %s, and this is %s)",
			from.server, l.server.ID)
	case s == nil || !s.Here:
		return changesLost("the replication slot %s is gone", l.Stream)
	case s.Lost:
		return changesLost("the server has invalidated the replication slot %s, as it does past max_slot_wal_keep_size",
			l.Stream)
	case s.Confirmed == 0 || s.Confirmed > uint64(from.lsn):
		return changesLost("the replication slot %s is ahead of the target, which is at %s", l.Stream, from.lsn)
	case uint64(from.lsn) > end.Flushed:
		return changesLost("the server's log ends before the target's position %s, as after a restore", from.lsn)
	}
	return nil
}

// Drop leaves a publication that Dray has not made.
func (l *changeLog) Drop(ctx context.Context) error {
	c, err := l.session(ctx)
	if err != nil {
		return err
	}
	if err := l.dropSlot(ctx, c); err != nil {
		return err
	}
	p, err := l.publication(ctx, c)
	if p == nil || !p.Ours {
		return err
	}
	return c.run(ctx, "DROP PUBLICATION IF EXISTS "+quoteName(l.Stream))
}

// Begin makes the publication first, since the slot cannot decode what was logged before it.
func (l *changeLog) Begin(ctx context.Context, names []string) (engine.Position, error) {
	c, tables, err := l.checked(ctx, names)
	if err != nil {
		return "", err
	}
	added, err := l.publish(ctx, c, tables)
	if err != nil {
		return "", err
	}
	if err := l.makeSlot(ctx, c); err != nil {
		return "", err
	}
	end, err := c.logEnd(ctx)
	if err != nil {
		return "", err
	}
	if err := l.awaitWriters(ctx, c, tables); err != nil {
		return "", err
	}
	if added {
		err = l.refreshDecoders(ctx, c)
	}
	return l.positionAt(end.Flushed), err
}

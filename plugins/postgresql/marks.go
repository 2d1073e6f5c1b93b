package postgresql

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// A mark is an advisory lock on two numbers: one for the run and one for the step.
func markNumber(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) >> 1 }

// markHolders is the FROM and WHERE of a query for a run's marks.
func markHolders(run string) string {
	return fmt.Sprintf(`FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = %d AND granted
		AND pid <> pg_backend_pid() AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, markNumber(run))
}

// stepNumber keeps the tasks of a run apart, as a checksum alone might not.
func stepNumber(step string) uint32 {
	var task uint32
	if _, err := fmt.Sscan(step, &task); err == nil {
		return task
	}
	return markNumber(step) | 1<<30
}

func (s *writeSession) Mark(ctx context.Context, run, step string) (bool, error) {
	rows, err := s.Query(ctx, fmt.Sprintf("SELECT pg_try_advisory_xact_lock(%d, %d)", markNumber(run), stepNumber(step)))
	return err == nil && sqlconn.Text(rows[0][0]) == "t", err
}

func (s *writeSession) Marked(ctx context.Context, run string, steps []string) (sessions []string, _ error) {
	rows, err := s.Query(ctx, "SELECT pid, objid "+markHolders(run))
	for _, row := range rows {
		if slices.ContainsFunc(steps, func(step string) bool { return fmt.Sprint(stepNumber(step)) == sqlconn.Text(row[1]) }) {
			sessions = append(sessions, "pid = "+sqlconn.Text(row[0])+" AND objid = "+sqlconn.Text(row[1]))
		}
	}
	return sessions, err
}

// End looks for the mark again, since a pooler may have handed the process on.
func (s *writeSession) End(ctx context.Context, run, session string) error {
	return s.Exec(ctx, "SELECT pg_terminate_backend(pid) "+markHolders(run)+" AND "+session)
}

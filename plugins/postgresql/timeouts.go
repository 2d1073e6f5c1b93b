package postgresql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dray-sync/dray/engine"
	tcp "github.com/dray-sync/dray/internal/dial"
)

const idleLimits = "idle_in_transaction_session_timeout or idle_session_timeout"

func plainFrontend(r io.Reader, w io.Writer) *pgproto3.Frontend { return pgproto3.NewFrontend(r, w) }

// patientSettings let a session wait for a slow other side, and have the server find out by itself that Dray is gone.
// tcp_user_timeout is not among them, since it would also end a reader that a speed limit holds back.
func (c *conn) patientSettings(options string) (statements []string) {
	major := c.majorVersion()
	set := func(since int, name string, value int) {
		if major >= since && !strings.Contains(strings.ReplaceAll(options, "-", "_"), name) {
			statements = append(statements, fmt.Sprintf("SET %s = %d", name, value))
		}
	}
	set(10, "idle_in_transaction_session_timeout", 0)
	if c.pooled != nil || c.isCockroach() {
		return statements
	}
	set(14, "idle_session_timeout", 0)
	set(9, "tcp_keepalives_idle", int(tcp.KeepAliveIdle.Seconds()))
	set(9, "tcp_keepalives_interval", int(tcp.KeepAliveInterval.Seconds()))
	set(9, "tcp_keepalives_count", tcp.KeepAliveCount)
	set(14, "client_connection_check_interval", int(tcp.KeepAliveInterval.Milliseconds()))
	return statements
}

// bePatient makes those of patientSettings that the server takes. Behind a pooler, each transaction makes them anew.
func (c *conn) bePatient(ctx context.Context, options string, try func(context.Context, string) error) error {
	statements := c.patientSettings(options)
	if statements == nil {
		return nil
	}
	all := strings.Join(statements, "; ")
	err := try(ctx, all)
	if c.pooled != nil && err == nil {
		c.pooled.patience = asLocal(all)
	}
	if !engine.IsPermanent(err) {
		return err
	}
	for _, statement := range statements {
		if err := try(ctx, statement); err != nil && !engine.IsPermanent(err) {
			return err
		}
	}
	return nil
}

// nameTimeout adds the setting that may have caused an error, and the mend.
func (c *conn) nameTimeout(err error) error {
	if err == nil {
		return nil
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused {
		return c.dialer.NameIdleLimit(err, idleLimits)
	}
	var setting string
	// The first two codes have other causes too, which only the message tells apart.
	switch message := refusal.Message; {
	case refusal.Code == "57014" && strings.Contains(message, "statement timeout"):
		setting = "statement_timeout"
	case refusal.Code == "55P03" && strings.Contains(message, "lock timeout"):
		setting = "lock_timeout"
	case refusal.Code == "25P03":
		setting = "idle_in_transaction_session_timeout"
	case refusal.Code == "25P04":
		setting = "transaction_timeout"
	case refusal.Code == "57P05":
		setting = "idle_session_timeout"
	case refusal.Code == "08P01" && strings.Contains(message, "idle"):
		return fmt.Errorf("%w: raise the pooler's idle_transaction_timeout or client_idle_timeout, "+
			"or connect to the server itself", err)
	default:
		return err
	}
	return fmt.Errorf("%w: %s ended it: raise that for this login, or in the job's session", err, setting)
}

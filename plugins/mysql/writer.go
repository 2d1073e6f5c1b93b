package mysql

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// writeMode says what becomes of a row whose key the table already has.
type writeMode string

const (
	modeInsert  writeMode = "insert"
	modeIgnore  writeMode = "insert ignore"
	modeReplace writeMode = "replace"
	modeUpdate  writeMode = "update"
)

var (
	// DataX puts the mode at the head of its statement, so a hint may follow; it ignores update's keys.
	modeText = regexp.MustCompile(`(?s)^(?:(replace|insert)(?: (?:low_priority|high_priority|delayed))?( ignore)?|(update) ?(?:\(.*\))?)$`)
	// atomic matches one statement that causes no implicit commit.
	atomic = regexp.MustCompile(`(?is)^\s*(insert|update|delete|replace|select|with|do)\b[^;]*;?\s*$`)
)

// Writer returns mysqlwriter.
func Writer() engine.Plugin[engine.Writer] {
	return engine.Plugin[engine.Writer]{
		Name: "mysqlwriter", Summary: "Writes tables in MySQL and MariaDB.",
		New: func() engine.Writer { return &writer{} }, Systems: []string{"mysql"},
	}
}

type writer struct {
	sqlwrite.Writer
	WriteMode string `json:"writeMode" default:"insert" example:"\"insert\"" help:"A row whose key exists is dirty with insert, skipped with insert ignore, and takes the old one's place with replace or update. upsert, or upsert (key1, key2), is update that insists on the key."`
}

func (w *writer) Validate() error { return w.init(connect) }

func (w *writer) init(connect func(context.Context, *engine.Env, sqlconn.Login) (*conn, error)) error {
	dialect, mode := sqlwrite.Dialect{}, w.WriteMode
	if sqlwrite.IsUpsert(mode) {
		var err error
		if dialect, err = dialect.WithMode(mode); err != nil {
			return err
		}
		mode = string(modeUpdate)
	}
	m := modeText.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(mode), " ")))
	if m == nil || m[1] == "replace" && m[2] != "" {
		valid := []string{string(modeInsert), string(modeIgnore), string(modeReplace), string(modeUpdate), "upsert"}
		return engine.BadKey("writeMode", "%.40q is not valid%s: use one of %s", w.WriteMode, suggest.Hint(w.WriteMode, valid), strings.Join(valid, ", "))
	}
	dialect.Connect = func(ctx context.Context, env *engine.Env, login sqlconn.Login) (sqlwrite.Session, error) {
		c, err := connect(ctx, env, login)
		s := &writeSession{conn: c, mode: writeMode(m[1] + m[2] + m[3]), keepsIDs: w.Builds()}
		if err == nil && c.address.plainSQL {
			return plainWriter{s}, nil
		}
		return s, err
	}
	return w.Init(dialect)
}

type writeSession struct {
	*conn
	mode writeMode
	// keepsIDs says that an id of 0 stays, as the rows that refer to it need.
	keepsIDs bool
}

// MayUseLedger prepares each statement, which checks its privileges.
func (s *writeSession) MayUseLedger(ctx context.Context, table *sqlwrite.Table) (bool, error) {
	check := func(sql string) error {
		return s.call(ctx, func() error {
			_, err := s.wire.describe(sql)
			return err
		})
	}
	for _, sql := range []string{
		"SELECT step FROM %s", "INSERT INTO %s (run, step) VALUES ('', '')", "UPDATE %s SET counts = ''", "DELETE FROM %s",
	} {
		err := check(fmt.Sprintf(sql, table.Ledger))
		if hasNumber(err, errorNoSuchTable) {
			err = check(fmt.Sprintf(s.Syntax().CreateLedger, table.Ledger))
		}
		if hasNumber(err, errorUnpreparable) {
			return s.mayClear(ctx, table.Ledger)
		}
		if isRefusal(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// mayClear is for a server that prepares nothing. It takes a missing ledger for one that can be created: if not, the
// run says so before it changes anything.
func (s *writeSession) mayClear(ctx context.Context, ledger string) (bool, error) {
	err := s.Exec(ctx, "DELETE FROM "+ledger+" WHERE run = '' AND step = ''")
	switch {
	case err == nil, hasNumber(err, errorNoSuchTable):
		return true, nil
	case isRefusal(err):
		return false, nil
	}
	return false, err
}

// Database lets hooks run statements.
func Database() engine.Database {
	return engine.Database{
		Prefixes: []string{"jdbc:mysql:", "jdbc:mariadb:"},
		Connect: func(ctx context.Context, env *engine.Env, url, user, password string) (engine.Session, error) {
			return connect(ctx, env, sqlconn.Login{URL: url, User: user, Password: password})
		},
	}
}

func (w *writer) Effects() engine.Effects {
	effects := w.Writer.Effects()
	mode := strings.ToLower(strings.TrimSpace(w.WriteMode))
	effects.Upserts = !strings.HasPrefix(mode, string(modeInsert)) || strings.HasSuffix(mode, "ignore")
	return effects
}

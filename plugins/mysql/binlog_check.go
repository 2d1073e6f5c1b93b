package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
)

const noBinlog = "the server keeps no binlog: " +
	"put log_bin, and a server_id other than 0, under [mysqld] in its option file, and restart it"

// logCheck gathers all that stands in a stream's way, so that one round mends it.
type logCheck struct {
	*conn
	log      *binlog
	settings map[string]string
	// account is the login as GRANT takes it, and status is nil if the login may not see it.
	account  string
	status   map[string]string
	problems []error
}

func (b *binlog) Check(ctx context.Context, tables []string) error {
	return b.ask(ctx, func(c *conn) error {
		check := &logCheck{conn: c, log: b}
		for _, step := range []func(context.Context) error{check.server, check.grants, check.replica} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		for _, table := range tables {
			if err := check.table(ctx, table); err != nil {
				return err
			}
		}
		if check.problems == nil {
			return nil
		}
		return engine.Permanent(errors.Join(check.problems...))
	})
}

func (k *logCheck) refuse(format string, arguments ...any) {
	k.problems = append(k.problems, fmt.Errorf(format, arguments...))
}

func (k *logCheck) server(ctx context.Context) (err error) {
	k.settings, err = k.globals(ctx, "log_bin", "binlog_format", "binlog_row_image", "log_slave_updates",
		"log_replica_updates", "gtid_mode", "tidb_snapshot", "server_id")
	if err != nil {
		return err
	}
	if _, isTiDB := k.settings["tidb_snapshot"]; isTiDB || k.isDoris {
		return engine.BadKey("changes", "TiDB, Doris and StarRocks have no binlog to read: use incremental")
	}
	if k.settings["log_bin"] != "ON" || k.settings["server_id"] == "0" {
		k.refuse(noBinlog)
	}
	for _, wanted := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}} {
		if value := cmp.Or(k.settings[wanted[0]], wanted[1]); !strings.HasPrefix(value, wanted[1]) {
			k.refuse("%s is %s, so the binlog lacks whole rows: run SET GLOBAL %[1]s = '%[3]s', "+
				"put the same in the server's option file, and have the applications connect again",
				wanted[0], value, wanted[1])
		}
	}
	return nil
}

func (k *logCheck) grants(ctx context.Context) error {
	user, err := k.firstRow(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return err
	}
	k.account = quoteAccount(user[0])
	k.status, err = k.logStatus(ctx)
	if refusalNumber(err) == errorNeedsGrant {
		k.refuse("the login may not see where the binlog stands: run GRANT REPLICATION CLIENT ON *.* TO %s", k.account)
	} else if err != nil {
		return err
	}
	// Grants may come through roles, so only trying tells.
	probe, err := k.log.connect(ctx)
	if err != nil {
		return err
	}
	defer probe.Close()
	err = probe.call(ctx, func() error {
		if err := probe.wire.requestDump(&place{file: "?", offset: firstOffset}); err != nil {
			return err
		}
		_, err := probe.wire.read()
		return err
	})
	switch refusalNumber(err) {
	case errorNeedsGrant, errorAccessDenied:
		k.refuse("the login may not read the binlog: run GRANT REPLICATION SLAVE ON *.* TO %s", k.account)
	case errorReadingLog:
	default:
		return err
	}
	return nil
}

func (k *logCheck) replica(ctx context.Context) error {
	if cmp.Or(k.settings["log_replica_updates"], k.settings["log_slave_updates"]) == "ON" {
		return nil
	}
	sources, err := k.queryEither(ctx, "SHOW ALL SLAVES STATUS", "SHOW REPLICA STATUS")
	if refusalNumber(err) == errorSyntax {
		sources, err = k.queryByName(ctx, "SHOW SLAVE STATUS")
	}
	// MariaDB wants a further grant for those.
	if refusalNumber(err) == errorNeedsGrant {
		sources, err = k.queryByName(ctx, "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value > 0")
	}
	if len(sources) > 0 {
		k.refuse("the server is a replica that leaves what it replicates out of its binlog: " +
			"put log_slave_updates under [mysqld] in its option file and restart it, or read from its source")
	}
	return err
}

func (k *logCheck) table(ctx context.Context, table string) error {
	d, err := k.log.define(ctx, k.conn, table)
	if engine.IsPermanent(err) {
		k.problems = append(k.problems, err)
		return nil
	} else if err != nil {
		return err
	}
	lists := func(filter string) bool { return slices.Contains(strings.Split(k.status[filter], ","), d.Schema) }
	switch only := k.status["binlog_do_db"]; {
	case only != "" && !lists("binlog_do_db"):
		k.refuse("the binlog leaves out %s: add binlog_do_db = %s to the server's option file, and restart it",
			table, d.Schema)
	case only == "" && lists("binlog_ignore_db"):
		k.refuse("the binlog leaves out %s: remove binlog_ignore_db = %s from the server's option file, and restart it",
			table, d.Schema)
	}
	for _, p := range d.Parents {
		k.log.env.Warnf("the binlog does not show what foreign keys do to %s, so it is loaded again "+
			"whenever a row of %s "+
			"is deleted or gets another key: to avoid that, make those keys RESTRICT", table, p.Name)
	}
	if !slices.ContainsFunc(d.Columns, func(c definedColumn) bool { return c.Key }) {
		return k.mayLock(ctx, d, "give the table a primary key")
	}
	if mode, isMySQL := k.settings["gtid_mode"]; isMySQL && mode != "ON" {
		return k.mayLock(ctx, d, "turn gtid_mode on")
	}
	return nil
}

// mayLock names a table that does not exist, so that the server checks the grant and locks nothing.
func (k *logCheck) mayLock(ctx context.Context, d *definition, otherMend string) error {
	const errorDatabaseDenied = 1044
	err := k.Exec(ctx, "LOCK TABLES "+quoteName(d.Schema)+".`dray: no such table` READ")
	if refusalNumber(err) == errorDatabaseDenied {
		k.refuse("finding where the changes of %s start takes a short lock: "+
			"run GRANT LOCK TABLES ON %s.* TO %s, or %s", d.Name, quoteName(d.Schema), k.account, otherMend)
	} else if err != nil && !isRefusal(err) {
		return err
	}
	return k.Exec(ctx, "UNLOCK TABLES")
}

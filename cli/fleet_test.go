package cli_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/internal/testserver"
)

// withCrashingReader adds a "memoryreader" that takes its process down, if a test asks for it.
func withCrashingReader(plugins engine.Plugins) engine.Plugins {
	if os.Getenv("WITH_CRASHING_READER") == "" {
		return plugins
	}
	table := enginetest.Memory{Schema: engine.Schema{{Kind: engine.Text}}, Rows: [][]string{{"x"}}, BeforeRow: func(context.Context, int) error {
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}}
	return table.With(plugins)
}

func TestOperatingARun(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve("--groups", "default,edge")
	m.write("job.json", generated(1e9, 1000))
	id := strings.TrimSpace(m.says(0, "submit", "job.json", "--group", "edge", "-p", "-Dvalue=x"))
	m.start("executor").await("ready")
	m.eventually(`waiting for an executor of group "edge"`, "status", id)

	m.start("executor", "--groups", "edge", "--channels", "3")
	m.eventually(`edge +2/3 +ready`, "executors")
	wantText(t, m.says(0, "runs", "--state", "running"), id)
	wantText(t, m.says(0, "cancel", id), "was cancelled", "No row of this run stayed")
	wantText(t, m.says(0, "status", id, "--json"), `"state":"cancelled"`)
	wantText(t, m.says(1, "status", id, "--wait"), "dray resume "+id)
	m.eventually(`(?s)run planned.*task ended.*run ended`, "logs", id)
	wantText(t, m.says(1, "status", "nothing"), "there is no run")
	if left := m.files("out"); len(left) > 0 || strings.Contains(m.says(0, "runs", "--job", "other"), id) {
		t.Errorf("left %q, or listed the run under another job", left)
	}
}

func TestServeKeepsItsStateAcrossARestart(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.serve("--channels", "2")
	m.write("job.json", generated(1000, 1000))
	id := strings.TrimSpace(m.says(0, "submit", "job.json", "-p", "-Dvalue=x"))
	m.eventually(`2/2`, "executors")
	_ = server.cmd.Process.Kill()
	server.wait()
	m.serve("--channels", "2")
	if o := m.start("status", id, "--wait", "--json").outcome(0); o.Written != 2000 || strings.Join(m.files("out"), "") != strings.Repeat("x\n", 2000) {
		t.Errorf("got %+v", o)
	}
}

func TestSIGTERMDrains(t *testing.T) {
	for drain, wantStarts := range map[string]int{"1h": 2, "1ms": 4} {
		t.Run(drain, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.serve()
			m.env = append(m.env, "DRAY_DRAIN="+drain)
			first := m.start("executor", "--loglevel", "debug")
			m.write("job.json", strings.Replace(generated(3000, 1000), "setting: {", "setting: {retry: {attempts: 1}, ", 1))
			run := m.start("run", "job.json", "--json", "-p", "-Dvalue=x")
			first.await("(?s)task started.*task started")
			_ = first.cmd.Process.Signal(syscall.SIGTERM)
			m.start("executor")
			o := run.outcome(0)
			if code, _ := first.wait(); code != 0 || o.Written != 6000 {
				t.Errorf("exit code %d, and %+v", code, o)
			}
			m.eventually(fmt.Sprintf("(?s)(task ended.*){%d}", wantStarts), "logs", o.ID)
			if starts := strings.Count(m.says(0, "logs", o.ID), "task ended"); starts != wantStarts {
				t.Errorf("%d attempts, want %d", starts, wantStarts)
			}
		})
	}
}

func TestACrashingTaskFailsItsRunAndNotTheFleet(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.env = append(m.env, "WITH_CRASHING_READER=1")
	m.serve()
	m.start("executor").await("ready")
	m.start("executor").await("ready")
	m.write("job.json", enginetest.Job(1, "", ""))
	wantText(t, m.start("run", "job.json", "--json").outcome(1).Error, "lost its executor 5 times")
	m.write("job.json", generated(1, -1))
	m.start("run", "job.json", "--json", "-p", "-Dvalue=x").outcome(0)
}

func TestAHungConnectionIsRetried(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT generate_series(1, 1000000) AS id")
	proxy, through := testserver.NewProxy(t, db.Addr()), *db
	through.JDBCURL = strings.Replace(db.JDBCURL, db.Addr(), proxy.Addr, 1)
	proxy.FreezeAfter(5 << 20)
	m := newMachine(t)
	m.write("job.json", fmt.Sprintf(`{setting: {speed: {channel: 1}, stallTimeout: "3s"}, content: [{reader: %s,
		writer: {name: "txtfilewriter", parameter: {path: "out", fileName: "t", writeMode: "append"}}}]}`, plugin("postgresqlreader", &through, "a", "")))
	run := m.start("run", "job.json", "--json")
	run.await("no row has moved for 3s")
	proxy.Thaw()
	if o := run.outcome(0); o.Written != 1e6 || strings.Count(strings.Join(m.files("out"), ""), "\n") != 1e6 {
		t.Errorf("got %+v", o)
	}
}

func TestACapHoldsAcrossRuns(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	// Each task notes how many others are reading with it.
	db.Exec(t, `CREATE FUNCTION crowd() RETURNS bigint LANGUAGE sql AS $$
		SELECT pg_advisory_lock_shared(7); SELECT pg_sleep(0.2);
		SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) $$`,
		"CREATE FUNCTION measure(OUT n bigint) LANGUAGE plpgsql AS $$ BEGIN n := crowd(); PERFORM pg_advisory_unlock_shared(7); END $$",
		"CREATE VIEW a AS SELECT * FROM measure()", "CREATE TABLE b (n int)")
	m := newMachine(t)
	m.serve("--channels", "12")
	wantText(t, m.says(0, "cap", db.Addr(), "2"), "0/2")
	m.writeJob("channel: 4", strings.Replace(plugin("postgresqlreader", db, "a", ""), `["a"]`, `["a", "a", "a", "a"]`, 1), plugin("postgresqlwriter", db, "b", ""))
	for _, run := range []*process{m.start("run", "job.json", "--json"), m.start("run", "job.json", "--json"), m.start("run", "job.json", "--json")} {
		run.outcome(0)
	}
	wantRows(t, db, "SELECT count(*), max(n) <= 2 FROM b", []string{"12", "t"})
	wantText(t, m.says(0, "cap", "--json"), `"inUse":0,"waiting":0`)
}

func TestAFleetGuardsSecretsAndFolders(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT 1 AS id")
	m := newMachine(t)
	m.env = append(m.env, "DB_PASSWORD="+db.Password, "OTHER="+db.Password, "DRAY_SECRET_ENV=DB_*", "DRAY_LOCAL_DIRS="+m.dir+"/out")
	server := m.serve("--channels", "1")
	m.env = append(m.env, "DB_PASSWORD=", "DRAY_LOCAL_DIRS=") // The submitter has neither the secret nor the limits.
	m.write("secret", db.Password)
	m.check(os.MkdirAll(m.dir+"/out", 0o700))
	m.check(os.Symlink(m.dir, m.dir+"/out/link"))
	for _, c := range []struct{ password, path, where, want string }{
		{"${env:DB_PASSWORD}", "out", "", ""},
		{"${env:DB_PASSWORD}", "out", "id = '${env:DB_PASSWORD}'", "***"},
		{"${env:OTHER}", "out", "", "DRAY_SECRET_ENV"},
		{"${file:secret}", "out", "", "DRAY_SECRET_DIRS"},
		{"${env:DB_PASSWORD}", "out/../elsewhere", "", "DRAY_LOCAL_DIRS"},
		{"${env:DB_PASSWORD}", "out/link/elsewhere", "", "DRAY_LOCAL_DIRS"},
	} {
		login := *db
		login.Password = c.password
		m.writeJob("channel: 1", plugin("postgresqlreader", &login, "a", fmt.Sprintf("where: %q", c.where)),
			fmt.Sprintf(`{name: "txtfilewriter", parameter: {path: %q, fileName: "t", writeMode: "append"}}`, c.path))
		wantText(t, m.start("run", "job.json", "--json").outcome(min(len(c.want), 1)).Error, c.want)
	}
	_ = server.cmd.Process.Signal(syscall.SIGTERM)
	if _, log := server.wait(); strings.Contains(log, db.Password) || m.stateHolds(db.Password) || !m.stateHolds("${env:DB_PASSWORD}") {
		t.Errorf("the password is in the state, or in the log:\n%s", log)
	}
}

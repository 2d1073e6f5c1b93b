package testserver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const childVariable = "TESTSERVER_CHILD"

// rerun runs the calling test again in a process of its own, where inChild is true.
func rerun(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	return cmd
}

func inChild() bool { return os.Getenv(childVariable) != "" }

func TestServerEndsWithAKilledTest(t *testing.T) {
	db := servers.Postgres(t)
	if inChild() {
		fmt.Println("server", db.Addr(), db.server.dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	child := rerun(t)
	if _, err := child.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	output, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	var addr, dir string
	for lines := bufio.NewScanner(output); dir == "" && lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), "server %s %s", &addr, &dir)
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	if dir == "" {
		t.Fatal("the child started no server")
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s was left behind", dir)
		}
	}
	if conn, err := net.Dial("tcp", addr); err == nil {
		_ = conn.Close()
		t.Errorf("%s still listens", addr)
	}
}

func TestMissingServerSkipsOrFailsInCI(t *testing.T) {
	if inChild() {
		servers.MySQL(t, MySQL9)
		return
	}
	emptyCache := "XDG_CACHE_HOME=" + t.TempDir()
	output, err := rerun(t, emptyCache, "CI=").CombinedOutput()
	for _, want := range []string{"--- SKIP", "SKIPPED mysql-9 is not installed", "make servers", "in " + t.Name()} {
		if err != nil || !strings.Contains(string(output), want) {
			t.Errorf("got %v and\n%s\nwant a pass that says %q", err, output, want)
		}
	}
	output, err = rerun(t, emptyCache, "CI=true").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "mysql-9 is not installed") {
		t.Errorf("with CI=true got %v and\n%s\nwant a failure", err, output)
	}
}

func TestKeptFolderOutlivesItsServer(t *testing.T) {
	dir, err := os.MkdirTemp("", "dray-kept-") // t.TempDir is closed to the server's user
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, query := range []string{"CREATE TABLE t AS SELECT 1 AS id; TABLE t", "TABLE t"} {
		func() {
			server, err := StartPostgres(Options{Dir: dir})
			servers.Require(t, err)
			defer server.Stop()
			db, err := server.Open(t.Context(), "kept")
			if err != nil {
				t.Fatal(err)
			}
			defer db.DB.Close()
			wantRows(t, db, query, []string{"1"})
		}()
	}
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	servers.Postgres(t) // skips if there is none
	_, err := StartPostgres(Options{Args: []string{"--no_such_setting=1"}})
	if err == nil || !strings.Contains(err.Error(), `unrecognized configuration parameter "no_such_setting"`) {
		t.Errorf("got %v, want the server's complaint", err)
	}
}

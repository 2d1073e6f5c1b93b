package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// generated writes rows on each of two channels to out/, at most this many a second.
func generated(rows, perSecond int) string {
	return fmt.Sprintf(`{setting: {speed: {channel: 2, record: %d}}, content: [{
		reader: {name: "streamreader", parameter: {sliceRecordCount: %d, column: [{value: "${value}"}]}},
		writer: {name: "txtfilewriter", parameter: {path: "out", fileName: "t", writeMode: "truncate"}}}]}`, perSecond, rows)
}

func TestManyRunsAtOnceDoNotCollide(t *testing.T) {
	m := newMachine(t)
	m.write("job.json", generated(100, -1))
	var runs []*process
	for i := range 8 {
		runs = append(runs, m.start("run", "job.json", "--json", "-p", fmt.Sprintf("-Dvalue=%d", i)))
	}
	for _, run := range runs {
		run.outcome(0)
	}
	// Each replaced the files of the one before it, whole.
	if text := strings.Join(m.files("out"), ""); text == "" || text != strings.Repeat(text[:2], 200) {
		t.Errorf("the folder holds %q", text)
	}
	if left := m.files("state/runs"); len(left) > 0 {
		t.Errorf("%d state folders are left", len(left))
	}
}

func TestAnInterruptLeavesTheOldFiles(t *testing.T) {
	for _, where := range []string{"embedded", "fleet"} {
		t.Run(where, func(t *testing.T) {
			m := newMachine(t)
			var worker *process
			if where == "fleet" {
				m.serve()
				worker = m.start("executor", "--loglevel", "debug")
			}
			m.write("job.json", generated(1, -1))
			m.write("endless.json", generated(1e9, 1000))
			m.start("run", "job.json", "--json", "-p", "-Dvalue=old").outcome(0)
			old := m.files("out")
			run := m.start("run", "endless.json", "--json", "--loglevel", "debug", "-p", "-Dvalue=new")
			if worker == nil {
				run.await("task started")
			} else {
				worker.await("(?s)(task started.*){3}")
			}
			if err := run.cmd.Process.Signal(os.Interrupt); err != nil {
				t.Fatal(err)
			}
			if o := run.outcome(143); o.State != "cancelled" || o.Written != 0 || !slices.Equal(m.files("out"), old) {
				t.Errorf("got %+v, and the files %q", o, m.files("out"))
			}
		})
	}
}

func TestAFleetOutlivesAnExecutor(t *testing.T) {
	m := newMachine(t)
	server := m.serve()
	m.write("job.json", generated(1000, 1000))
	run := m.start("run", "job.json", "--json", "-p", "-Dvalue=x")
	run.await("waiting for an executor")
	doomed := m.start("executor", "--channels", "1", "--loglevel", "debug")
	doomed.await("task started")
	_ = doomed.cmd.Process.Kill()
	survivor := m.start("executor")
	if o := run.outcome(0); o.Read != 2000 || o.Written != 2000 || strings.Join(m.files("out"), "") != strings.Repeat("x\n", 2000) {
		t.Errorf("got %+v, and %d bytes", o, len(strings.Join(m.files("out"), "")))
	}
	for _, p := range []*process{survivor, server} {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		if code, stderr := p.wait(); code != 0 {
			t.Errorf("SIGTERM gave exit code %d:\n%s", code, stderr)
		}
	}
}

// A path below /proc/self/cwd is a different folder for each process.
func TestAFleetRefusesAFolderThatItDoesNotShare(t *testing.T) {
	if _, err := os.Stat("/proc/self/cwd"); err != nil {
		t.Skip("needs Linux's /proc")
	}
	m, elsewhere := newMachine(t), newMachine(t)
	m.serve()
	elsewhere.env = m.env
	elsewhere.start("executor").await("ready")
	m.write("job.json", strings.Replace(generated(1, -1), `"out"`, `"/proc/self/cwd/out"`, 1))
	o := m.start("run", "job.json", "--json", "-p", "-Dvalue=x").outcome(1)
	if _, err := os.Stat(m.dir + "/out"); !strings.Contains(o.Error, "local paths must be on storage") || err == nil {
		t.Errorf("got %+v; the folder: %v", o, err)
	}
}

func TestARerunCleansUpAfterAKill(t *testing.T) {
	m := newMachine(t)
	m.write("job.json", generated(1000, 1000))
	killed := m.start("run", "job.json", "--loglevel", "debug", "-p", "-Dvalue=x")
	killed.await("task started")
	_ = killed.cmd.Process.Kill()
	killed.wait()
	if staged, _ := filepath.Glob(m.dir + "/out/.dray-*"); len(staged) != 1 {
		t.Fatalf("the killed run staged %q", staged)
	}
	rerun := m.start("run", "job.json", "--json", "-p", "-Dvalue=x")
	rerun.await("was killed, and is now cleaned up; 0 rows")
	rerun.outcome(0)
	if staged, _ := filepath.Glob(m.dir + "/out/.*"); len(staged) > 0 || strings.Join(m.files("out"), "") != strings.Repeat("x\n", 2000) {
		t.Errorf("left %q", staged)
	}
}

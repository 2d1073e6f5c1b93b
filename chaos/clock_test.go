//go:build linux

package chaos

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/dray-sync/dray/messages"
)

const canShiftClocks = runtime.GOARCH == "amd64"

// clockFiles are added to cmd/dray.
func clockFiles() map[string]string {
	added := map[string]string{}
	if canShiftClocks {
		for _, name := range []string{"clock.go", "clock_amd64.s"} {
			added["../cmd/dray/"+name] = "testdata/" + name
		}
	}
	return added
}

// clock is the wall clock of the processes that are started with its setting.
type clock struct {
	file  *os.File
	shift time.Duration
}

// clockOf gives a role's clock. It is that of one host, which runs every second process of the role.
func (t *trial) clockOf(role string) *clock {
	if t.clocks[role] == nil {
		file, err := os.Create(filepath.Join(t.fleet.Dir, role+".clock"))
		check(t.T, err)
		t.Cleanup(func() { _ = file.Close() })
		check(t.T, file.Truncate(8))
		t.clocks[role] = &clock{file: file}
	}
	return t.clocks[role]
}

func (c *clock) setting() string { return "CHAOS_CLOCK=" + c.file.Name() }

func (c *clock) jump(by time.Duration) error {
	c.shift += by
	_, err := c.file.WriteAt(binary.NativeEndian.AppendUint64(nil, uint64(c.shift/time.Second)), 0)
	return err
}

// jumpClock strikes `dray serve`, whose clock also times the leases, or else one role.
func (t *trial) jumpClock(f fault) {
	role := []string{"planner", "executor", "planner", "hooks", "planner", "executor"}[f.pick]
	if t.served {
		role = "serve"
	}
	by := time.Duration(2+5*f.pick) * time.Hour
	if f.kind == clockBack {
		by = -by
	}
	check(t.T, t.clockOf(role).jump(by))
	if role == "serve" || t.runsOnClock(role) {
		t.note(f.kind)
	}
}

func (t *trial) runsOnClock(role string) bool {
	for _, p := range t.roles[role] {
		if p.Maps(t.clockOf(role).file.Name()) {
			return true
		}
	}
	return false
}

func newClockTrial(test *testing.T) *trial {
	if !canShiftClocks {
		test.Skip("clock jumps need amd64")
	}
	test.Parallel()
	check(test, built())
	t := newEmptyTrial(test, schedule{source: files, target: files, nodes: 1, served: true}, filepath.Join(programs, "dray"))
	t.writeJob(t.makeSource(), t.makeTarget())
	t.startFleet()
	return t
}

// NATS ends a lease by its wall clock, which a host may well have lost in a crash.
func TestLeasesEndThoughTheClockHasGoneBack(test *testing.T) {
	t := newClockTrial(test)
	t.submit()
	check(test, t.nats.Await(t.ctx, 0, "run planned"))
	t.nats.End(0, syscall.SIGKILL)
	check(test, t.clockOf("serve").jump(-5*time.Hour))
	check(test, t.nats.Start(t.ctx, 0))
	if status := t.follow(); status.State != messages.RunSucceeded || !status.Ended.Before(status.Submitted) {
		t.Fatalf("the run should succeed, and by the clock before it began: %+v", status)
	}
	if t.compare("at the end"); len(t.findings) > 0 {
		t.Error(t.findings)
	}
}

func TestCronFiresNoTimeTwiceWhenTheClockJumps(test *testing.T) {
	t, began := newClockTrial(test), time.Now()
	check(test, os.WriteFile(t.fleet.Dir+"/tick.json", []byte(`{job: {name: "tick", setting: {speed: {channel: 1}},
		schedule: {cron: "* * * * * ?", deadline: "1h"}, content: [{
		reader: {name: "streamreader", parameter: {sliceRecordCount: 1, column: [{type: "long", value: 1}]}},
		writer: {name: "streamwriter", parameter: {print: false}}}]}}`), 0o600))
	if out, err := t.fleet.Command(t.ctx, "jobs", "put", "tick.json").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	ended := regexp.MustCompile(`msg="run ended" run=(\S+) job=tick state=succeeded`)
	fired := map[string]time.Time{}
	awaitFiring := func(after time.Time) {
		for ; ; time.Sleep(100 * time.Millisecond) {
			check(test, t.ctx.Err())
			for _, match := range ended.FindAllStringSubmatch(t.fleet.Logs(), -1) {
				run, err := t.bus.Run(t.ctx, match[1])
				check(test, err) // A jump of hours ends no retention of a week.
				if fired[run.ID] = run.Cause.Time; run.Cause.Time.After(after) {
					return
				}
			}
		}
	}
	awaitFiring(time.Now())
	check(test, t.clockOf("serve").jump(-3*time.Hour))
	time.Sleep(2 * time.Second) // Leaves time to fire wrongly.
	check(test, t.clockOf("serve").jump(3*time.Hour))
	awaitFiring(time.Now())
	check(test, t.clockOf("serve").jump(5*time.Hour))
	awaitFiring(time.Now().Add(5*time.Hour + time.Second))

	seen := map[int64]bool{}
	for id, at := range fired {
		// All that lies between the two clocks was missed, and only the latest missed time is made up for.
		isBetween := at.After(time.Now()) && at.Before(began.Add(5*time.Hour))
		if seen[at.Unix()] || at.Before(began) || isBetween {
			t.Errorf("run %s was fired for %s, of %v", id, at, fired)
		}
		seen[at.Unix()] = true
	}
}

// NATS also goes by its wall clock in giving out again a ticket that was pulled and never claimed.
func TestAPulledTicketComesAgainThoughTheClockHasGoneBack(test *testing.T) {
	t := newClockTrial(test)
	// No executor serves this group, so only the test pulls.
	queue, err := t.bus.TaskQueue(t.ctx, "unserved")
	check(test, err)
	lane := messages.Run{Group: "unserved"}.WorkLane()
	check(test, t.bus.EnqueueTask(t.ctx, lane, "run", messages.Task{Index: 7}))
	_, _, err = queue.Next(t.ctx, time.Minute)
	check(test, err)
	check(test, t.clockOf("serve").jump(-5*time.Hour))
	for {
		ticket, _, err := queue.Next(t.ctx, time.Second)
		if err == nil && ticket.Task == 7 {
			return
		}
		check(test, t.ctx.Err())
	}
}

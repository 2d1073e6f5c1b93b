package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// object is a piece of a job file.
type object map[string]any

type plugin struct {
	Name      string `json:"name"`
	Parameter object `json:"parameter"`
}

// mover runs a job file along a route: Dray or DataX.
type mover func(ctx context.Context, l *lab, r route, t table) (usage, error)

// jobFile is the same for Dray and DataX.
func jobFile(l *lab, r route, t table) object {
	return jobOf(l.store(r.from).reader(t), l.store(r.to).writer(t))
}

func jobOf(reader, writer plugin) object { return jobOn(channels, reader, writer) }

func jobOn(channels int, reader, writer plugin) object {
	return jobAt(object{"channel": channels}, reader, writer)
}

func jobAt(speed object, reader, writer plugin) object {
	return object{"job": object{
		"setting": object{"speed": speed, "errorLimit": object{"record": 0}},
		"content": []object{{"reader": reader, "writer": writer}},
	}}
}

func findDray(binary string) (string, error) {
	binary, err := filepath.Abs(binary)
	if err == nil {
		_, err = exec.LookPath(binary)
	}
	if err != nil {
		return "", fmt.Errorf("no dray to measure; run `make build`, or name it with -dray: %w", err)
	}
	return binary, nil
}

func drayMover(ctx context.Context, l *lab, r route, t table) (usage, error) {
	return l.runDray(ctx, jobFile(l, r, t), r.String(), t)
}

func (l *lab) runDray(ctx context.Context, job object, name string, t table) (usage, error) {
	return l.runBuild(ctx, l.dray, job, name, t)
}

func (l *lab) runBuild(ctx context.Context, binary string, job object, name string, t table) (usage, error) {
	used, summary, err := l.timeBuild(ctx, binary, job, name, t)
	if err != nil {
		return used, err
	}
	return used, checkSummary(summary, t.rows)
}

func (l *lab) timeBuild(
	ctx context.Context, binary string, job object, name string, t table,
) (_ usage, printed []byte, _ error) {
	path, err := saveJob(l, "dray-"+name, job)
	if err != nil {
		return usage{}, nil, err
	}
	var summary bytes.Buffer
	cmd := moverCommand(ctx, l, binary, "run", path, "--json")
	cmd.Stdout = &summary
	// The ten-row case would replace the profile of its route.
	if l.profiles != "" && t.rows > 10 {
		cmd.Env = append(cmd.Env, "DRAY_CPU_PROFILE="+filepath.Join(l.profiles, name+".pprof"))
	}
	used, err := runTogether(cmd)
	if err != nil {
		return usage{}, nil, fmt.Errorf("%w\n%s", err, &summary)
	}
	return used, summary.Bytes(), nil
}

func checkSummary(text []byte, rows int) error {
	type summary struct {
		State                                string
		Read, Written, Dirty, UncountedFiles int
	}
	var got summary
	if err := json.Unmarshal(text, &got); err != nil {
		return fmt.Errorf("dray's summary %q: %w", text, err)
	}
	if want := (summary{State: "succeeded", Read: rows, Written: rows}); got != want && got != (summary{State: want.State, UncountedFiles: sourceParts}) {
		return fmt.Errorf("dray reports %+v, want %+v", got, want)
	}
	return nil
}

// saveJob leaves the file in place, so that a run can be repeated under a profiler.
func saveJob(l *lab, name string, job object) (string, error) {
	text, err := json.MarshalIndent(job, "", "  ")
	if err != nil {
		return "", err
	}
	path := filepath.Join(l.dir, name+".json")
	return path, os.WriteFile(path, text, 0o600)
}

func moverCommand(ctx context.Context, l *lab, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = l.dir
	// The user's own settings might send the job to their fleet.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "DRAY_") })
	// In any other zone than its default GMT+8, DataX shifts the times it writes to text.
	cmd.Env = append(cmd.Env, "TZ=Asia/Shanghai", "DRAY_DATA_DIR="+filepath.Join(l.dir, "dray-state"))
	// The signal goes to the whole group, since DataX's launcher starts a shell that starts Java.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

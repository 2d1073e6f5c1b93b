package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

const megabyte = 1_000_000

// usage is what a run cost its own processes, not the servers.
type usage struct {
	wall, cpu time.Duration
	peakBytes int64
}

// runTogether runs the commands at once, and times them until the last has ended.
func runTogether(cmds ...*exec.Cmd) (usage, error) { return measure(cmds, func() {}) }

// runPipes is runTogether with the output of the first of each two as the input of the second.
func runPipes(cmds ...*exec.Cmd) (usage, error) {
	var ends []*os.File
	closeEnds := func() {
		for _, end := range ends {
			_ = end.Close()
		}
	}
	for pair := range slices.Chunk(cmds, 2) {
		readEnd, writeEnd, err := os.Pipe()
		if err != nil {
			closeEnds()
			return usage{}, err
		}
		pair[0].Stdout, pair[1].Stdin, ends = writeEnd, readEnd, append(ends, readEnd, writeEnd)
	}
	return measure(cmds, closeEnds)
}

func measure(cmds []*exec.Cmd, afterStart func()) (usage, error) {
	logs := make([]bytes.Buffer, len(cmds))
	failures := make([]error, len(cmds))
	began := time.Now()
	for i, cmd := range cmds {
		cmd.Stderr = &logs[i]
		if cmd.Stdout == nil {
			cmd.Stdout = cmd.Stderr
		}
		failures[i] = cmd.Start()
	}
	afterStart()
	var used usage
	for i, cmd := range cmds {
		if failures[i] != nil {
			continue
		}
		if err := cmd.Wait(); err != nil {
			log := logs[i].Bytes()
			failures[i] = fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, log[max(0, len(log)-4000):])
			continue
		}
		used.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		used.peakBytes += peakResidentBytes(cmd.ProcessState)
	}
	used.wall = time.Since(began)
	return used, errors.Join(failures...)
}

func peakResidentBytes(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}

// forgetOwnPeak is needed because on Linux a child's peak memory starts at its parent's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	const resetPeak = "5"
	_ = os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0) // Linux only
}

// medianUsage takes the median of each figure by itself.
func medianUsage(runs []usage) usage {
	return usage{
		wall:      median(runs, func(u usage) time.Duration { return u.wall }),
		cpu:       median(runs, func(u usage) time.Duration { return u.cpu }),
		peakBytes: median(runs, func(u usage) int64 { return u.peakBytes }),
	}
}

func median[T ~int64](runs []usage, figure func(usage) T) T {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b usage) int { return cmp.Compare(figure(a), figure(b)) })
	return (figure(sorted[(len(runs)-1)/2]) + figure(sorted[len(runs)/2])) / 2
}

package testserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Daemon is a server of any other kind, with a folder and ports of its own.
type Daemon struct {
	// Dir is removed when the daemon stops.
	Dir      string
	process  *process
	releases []func()
	err      error
}

// NewDaemon makes the folder. If that or a later step fails, Start says so.
func NewDaemon() *Daemon {
	d := &Daemon{}
	d.Dir, d.err = os.MkdirTemp("", "dray-server-")
	return d
}

// Check records a step's error for Start.
func (d *Daemon) Check(err error) { d.err = errors.Join(d.err, err) }

// Port reserves a loopback port.
func (d *Daemon) Port() string {
	port, release, err := reservePort()
	if d.Check(err); err == nil {
		d.releases = append(d.releases, release)
	}
	return strconv.Itoa(port)
}

// Path names a file in Dir.
func (d *Daemon) Path(name string) string { return filepath.Join(d.Dir, name) }

// Write makes a file in Dir, and returns its path.
func (d *Daemon) Write(name, content string) string {
	d.Check(os.MkdirAll(filepath.Dir(d.Path(name)), 0o700))
	d.Check(os.WriteFile(d.Path(name), []byte(content), 0o600))
	return d.Path(name)
}

// Start runs a command, and waits until it listens on a loopback port.
func (d *Daemon) Start(args, env []string, port string) (err error) {
	if d.err == nil {
		env = append([]string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "HOME=" + d.Dir, "TMPDIR=" + d.Dir}, env...)
		d.process, d.err = startProcess(processSpec{args: args, env: env, dir: d.Dir, scratch: d.Dir, stopSignal: "KILL"})
	}
	for start := time.Now(); d.err == nil; {
		conn, err := net.Dial("tcp", net.JoinHostPort(loopback, port))
		if err == nil {
			return conn.Close()
		}
		select {
		case <-d.process.exited:
			d.err = fmt.Errorf("%s exited; its log ends\n%s", args[0], d.process.logTail())
		case <-time.After(50 * time.Millisecond):
			if time.Since(start) > startTimeout {
				d.err = fmt.Errorf("%s does not listen after %s; its log ends\n%s", args[0], startTimeout, d.process.logTail())
			}
		}
	}
	d.Stop()
	return d.err
}

// LogTail is the end of what the daemon has printed.
func (d *Daemon) LogTail() []byte { return d.process.logTail() }

// Stop ends the daemon and waits for it.
func (d *Daemon) Stop() {
	if d.process != nil {
		d.process.stop()
	}
	for _, release := range d.releases {
		release()
	}
	d.process, d.releases = nil, nil
	_ = os.RemoveAll(d.Dir)
}

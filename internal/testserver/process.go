package testserver

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// supervisor runs a server until its own stdin closes, which the kernel sees to
// however this process ends. Unlike a parent-death signal, it also removes the data.
const supervisor = `
signal=$1 scratch=$2
shift 2
exec 3<&0
"$@" 3<&- &
server=$!
{ read -r _ <&3; kill -s "$signal" "$server"; } &
watcher=$!
wait "$server"
kill "$watcher" 2>/dev/null
wait "$watcher"
[ -z "$scratch" ] || rm -rf "$scratch"
`

type processSpec struct {
	args, env  []string
	dir        string
	scratch    string // removed when the server has ended; empty for none
	account    account
	stopSignal string
}

type process struct {
	lifeline io.Closer
	log      *os.File // held open, since a server that fails takes its folder with it
	exited   chan struct{}
}

func startProcess(spec processSpec) (*process, error) {
	log, err := os.Create(filepath.Join(spec.dir, "server.log"))
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", supervisor, "supervisor", spec.stopSignal, spec.scratch}, spec.args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = spec.dir, spec.env, log, log
	cmd.SysProcAttr = spec.account.attributes()
	cmd.SysProcAttr.Setpgid = true // so that Ctrl-C leaves the supervisor to clean up
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = log.Close()
		return nil, fmt.Errorf("start %s: %w", spec.args[0], err)
	}
	p := &process{lifeline: lifeline, log: log, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the log tells more than the status
	}()
	return p, nil
}

func (p *process) stop() {
	_ = p.lifeline.Close()
	<-p.exited
	_ = p.log.Close()
}

func (p *process) logTail() []byte {
	info, err := p.log.Stat()
	if err != nil {
		return nil
	}
	tail := make([]byte, min(info.Size(), 4096))
	n, _ := p.log.ReadAt(tail, info.Size()-int64(len(tail)))
	return tail[:n]
}

// account is a system user. The zero value is the current one.
type account struct {
	name       string
	credential *syscall.Credential
}

// unprivilegedAccount is the current user, or nobody in place of root.
func unprivilegedAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("the server refuses to run as root; add a user named nobody or run as another user: %w", err)
	}
	uid, err := strconv.Atoi(nobody.Uid)
	if err != nil {
		return account{}, err
	}
	gid, err := strconv.Atoi(nobody.Gid)
	if err != nil {
		return account{}, err
	}
	return account{name: nobody.Username, credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
}

func (a account) String() string {
	if a.credential == nil {
		return "the current user"
	}
	return "user " + a.name + ", who must be able to reach that folder"
}

func (a account) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: a.credential}
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

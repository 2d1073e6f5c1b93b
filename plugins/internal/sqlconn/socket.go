package sqlconn

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dray-sync/dray/internal/dial"
	"github.com/dray-sync/dray/internal/pending"
)

// Dialer makes the sockets of one session, and can close them all at once.
type Dialer struct {
	// Silence, if not zero, is how long a read or write may make no progress.
	Silence time.Duration
	// Line tells whoever watches the work while the session waits for its server.
	Line pending.Line

	mu      sync.Mutex
	sockets []*socket
	closed  bool
}

// DialContext has the signature that drivers ask for.
func (d *Dialer) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	// A driver also dials to cancel a statement, which is no wait of the work's.
	if pending.From(ctx) != nil {
		d.Line.Call(addr)
		d.Line.Join(ctx)
		d.Line.Block()
		defer d.Line.Unblock()
	}
	c, err := dial.Dialer{}.DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: c, dialer: d}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		_ = c.Close()
		return nil, net.ErrClosed
	}
	d.sockets = append(d.sockets, s)
	return s, nil
}

// Close ends every call that is blocked on one of the sockets.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, s := range d.sockets {
		_ = s.Close() // The driver may have closed it already.
	}
}

// Silenced returns an error if a socket was closed for making no progress.
// Drivers report only that it was closed.
func (d *Dialer) Silenced() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.sockets {
		if s.silenced.Load() {
			return fmt.Errorf("the server was silent for %s: check the network, or raise the URL's socketTimeout", d.Silence)
		}
	}
	return nil
}

// socket times its calls with a timer, since the deadlines are the driver's.
type socket struct {
	net.Conn
	dialer   *Dialer
	silenced atomic.Bool

	mu      sync.Mutex
	blocked int
	timer   *time.Timer
}

func (s *socket) Read(p []byte) (int, error) {
	s.dialer.Line.Block()
	defer s.dialer.Line.Unblock()
	s.progress(+1)
	defer s.progress(-1)
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	s.dialer.Line.Block()
	defer s.dialer.Line.Unblock()
	s.progress(+1)
	defer s.progress(-1)
	return s.Conn.Write(p)
}

// progress restarts the timer at either end of a call, so that a read which
// waits out a long upload does not count as silence.
func (s *socket) progress(calls int) {
	if s.dialer.Silence == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.blocked += calls; s.blocked > 0 {
		s.timer = time.AfterFunc(s.dialer.Silence, func() {
			s.silenced.Store(true)
			_ = s.Close()
		})
	}
}

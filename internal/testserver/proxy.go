package testserver

import (
	"bytes"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// Proxy forwards TCP connections to a server, and stalls or breaks them on demand.
type Proxy struct {
	// Addr is the loopback host and port that clients connect to.
	Addr string

	target   string
	listener net.Listener
	workers  sync.WaitGroup

	mu        sync.Mutex
	changed   *sync.Cond // a thaw, or a link was cut
	links     map[*link]struct{}
	closed    bool
	frozen    bool
	stalled   chan struct{} // closed while frozen
	allowance int64         // bytes left from the server before a freeze; 0 for no limit
	pattern   []byte        // nil unless CutAfterSending is armed
}

// link is one client's connection and its counterpart to the server.
type link struct {
	client, server net.Conn
	cut            bool
	doomed         bool // the server's next reply cuts it
}

// NewProxy starts a proxy to targetAddr that stops when the test ends.
func NewProxy(t testing.TB, targetAddr string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatalf("start proxy: %v", err)
	}
	p := &Proxy{
		Addr: listener.Addr().String(), target: targetAddr, listener: listener,
		links: map[*link]struct{}{}, stalled: make(chan struct{}),
	}
	p.changed = sync.NewCond(&p.mu)
	p.workers.Go(p.accept)
	t.Cleanup(p.close)
	return p
}

// Freeze stops forwarding on present and future connections, and closes nothing:
// neither side learns even that the other has hung up.
func (p *Proxy) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.freezeLocked()
}

// FreezeAfter freezes once that many more bytes, over all connections, have
// come from the server.
func (p *Proxy) FreezeAfter(bytesFromServer int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.allowance = max(bytesFromServer, 0)
	if p.allowance == 0 {
		p.freezeLocked()
	}
}

// Frozen returns a channel that is closed at the next freeze, or already if frozen.
func (p *Proxy) Frozen() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stalled
}

// Thaw forwards again, with no byte lost, and calls off a pending FreezeAfter.
func (p *Proxy) Thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.frozen {
		p.stalled = make(chan struct{})
	}
	p.frozen, p.allowance = false, 0
	p.changed.Broadcast()
}

// Cut closes the present connections. New ones are still accepted.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		p.cutLocked(l)
	}
}

// CutAfterSending cuts, once, the next connection whose client sends pattern:
// the server gets the packet and acts on it, but its reply is lost. The match
// is case-sensitive, and needs a connection without TLS.
func (p *Proxy) CutAfterSending(pattern []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pattern = bytes.Clone(pattern)
}

// CutPending reports whether CutAfterSending has yet to see its pattern.
func (p *Proxy) CutPending() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pattern != nil
}

func (p *Proxy) close() {
	_ = p.listener.Close()
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Cut()
	p.workers.Wait()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.serve(client) })
	}
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.DialTimeout("tcp", p.target, 10*time.Second)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	p.links[l] = struct{}{}
	if p.closed {
		p.cutLocked(l)
	}
	p.mu.Unlock()

	p.workers.Go(func() { p.forwardRequests(l) })
	p.forwardReplies(l)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutLocked(l)
}

func (p *Proxy) forwardRequests(l *link) {
	buffer := make([]byte, 32<<10)
	var recent []byte
	for {
		n, err := l.client.Read(buffer)
		recent = append(recent, buffer[:n]...)
		keep, ok := p.admitRequest(l, recent)
		if !ok {
			return
		}
		recent = append(recent[:0], recent[len(recent)-keep:]...)
		if err == nil {
			_, err = l.server.Write(buffer[:n])
		}
		if err != nil {
			// The server hangs up in turn, which ends the link.
			_ = l.server.(*net.TCPConn).CloseWrite()
			return
		}
	}
}

// admitRequest waits out a freeze and looks for the pattern. It returns how much
// of recent to keep, since the pattern may span two reads.
func (p *Proxy) admitRequest(l *link, recent []byte) (keep int, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.awaitThawLocked(l) {
		return 0, false
	}
	if p.pattern != nil && bytes.Contains(recent, p.pattern) {
		p.pattern, l.doomed = nil, true
	}
	return min(len(recent), len(p.pattern)), true
}

func (p *Proxy) forwardReplies(l *link) {
	// The copy ends with the link; a freeze holds back the hang-up too.
	_, _ = io.Copy(replyWriter{p, l}, l.server)
	p.admitReply(l, 0)
}

type replyWriter struct {
	proxy *Proxy
	link  *link
}

func (w replyWriter) Write(reply []byte) (int, error) {
	for sent := 0; sent < len(reply); {
		n, ok := w.proxy.admitReply(w.link, len(reply)-sent)
		if !ok {
			return sent, net.ErrClosed
		}
		if _, err := w.link.client.Write(reply[sent : sent+n]); err != nil {
			return sent, err
		}
		sent += n
	}
	return len(reply), nil
}

// admitReply waits out a freeze, and returns how many of n bytes may pass now.
func (p *Proxy) admitReply(l *link, n int) (admitted int, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.awaitThawLocked(l) || l.doomed {
		return 0, false
	}
	if p.allowance > 0 {
		n = int(min(int64(n), p.allowance))
		if p.allowance -= int64(n); p.allowance == 0 {
			p.freezeLocked()
		}
	}
	return n, true
}

// awaitThawLocked reports whether the link is still whole.
func (p *Proxy) awaitThawLocked(l *link) bool {
	for p.frozen && !l.cut {
		p.changed.Wait()
	}
	return !l.cut
}

func (p *Proxy) freezeLocked() {
	if !p.frozen {
		p.frozen = true
		close(p.stalled)
	}
}

func (p *Proxy) cutLocked(l *link) {
	l.cut = true
	_ = l.client.Close()
	_ = l.server.Close()
	delete(p.links, l)
	p.changed.Broadcast()
}

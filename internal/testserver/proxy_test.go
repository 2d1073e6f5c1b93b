package testserver

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// proxiedEcho returns a proxy to a server that sends back what it gets.
func proxiedEcho(t *testing.T) *Proxy {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return NewProxy(t, listener.Addr().String())
}

type peer struct {
	t    *testing.T
	conn net.Conn
}

func dial(t *testing.T, proxy *Proxy) peer {
	conn, err := net.Dial("tcp", proxy.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return peer{t, conn}
}

func (p peer) send(text string) {
	p.t.Helper()
	if _, err := io.WriteString(p.conn, text); err != nil {
		p.t.Fatal(err)
	}
}

func (p peer) read(n int, patience time.Duration) (string, error) {
	_ = p.conn.SetReadDeadline(time.Now().Add(patience))
	text := make([]byte, n)
	n, err := io.ReadFull(p.conn, text)
	return string(text[:n]), err
}

func (p peer) want(text string) {
	p.t.Helper()
	if got, err := p.read(len(text), time.Minute); got != text {
		p.t.Fatalf("got %q, %v; want %q", got, err, text)
	}
}

func (p peer) wantSilence() {
	p.t.Helper()
	if got, err := p.read(1, 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("got %q, %v; want an open, silent connection", got, err)
	}
}

func (p peer) wantHangUp() {
	p.t.Helper()
	if got, err := p.read(1, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("got %q, %v; want a closed connection", got, err)
	}
}

func TestFreezeHoldsBytesUntilThaw(t *testing.T) {
	proxy := proxiedEcho(t)
	client := dial(t, proxy)
	proxy.Freeze()
	client.send("held")
	client.wantSilence()
	proxy.Thaw()
	client.want("held")
}

func TestFreezeAfterCountsToTheByte(t *testing.T) {
	proxy := proxiedEcho(t)
	client := dial(t, proxy)
	proxy.FreezeAfter(3)
	client.send("abcdef")
	<-proxy.Frozen()
	client.want("abc")
	client.wantSilence()
	proxy.Thaw()
	client.want("def")
}

func TestCutSparesLaterConnections(t *testing.T) {
	proxy := proxiedEcho(t)
	before := dial(t, proxy)
	before.send("a")
	before.want("a")
	proxy.Cut()
	before.wantHangUp()
	after := dial(t, proxy)
	after.send("b")
	after.want("b")
}

func TestCutAfterSendingFindsASplitPatternOnce(t *testing.T) {
	proxy := proxiedEcho(t)
	proxy.CutAfterSending([]byte("COMMIT"))
	first := dial(t, proxy)
	first.send("COM")
	first.want("COM")
	if !proxy.CutPending() {
		t.Error("half the pattern set off the cut")
	}
	first.send("MIT")
	first.wantHangUp()
	second := dial(t, proxy)
	second.send("COMMIT")
	second.want("COMMIT")
}

func TestCutAfterSendingLosesOnlyTheReply(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int)")
	proxy := NewProxy(t, db.Addr())
	conn, err := pgconn.Connect(t.Context(), "postgres://"+db.User+":"+db.Password+"@"+proxy.Addr+"/"+db.Name+"?sslmode=disable")
	if err != nil {
		t.Fatal(err)
	}
	proxy.CutAfterSending([]byte("COMMIT"))
	if err := conn.Exec(t.Context(), "BEGIN; INSERT INTO t VALUES (1)").Close(); err != nil {
		t.Fatal(err)
	}
	if err := conn.Exec(t.Context(), "COMMIT").Close(); err == nil {
		t.Error("the client heard that its commit succeeded")
	}
	wantRows(t, db, "SELECT id FROM t", []string{"1"})
}

package messages

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Server is a NATS server inside this process. It outlasts a full disk.
type Server struct {
	options *server.Options
	address *net.TCPAddr
	current atomic.Pointer[instance]
	// closedBy says why the store is closed, while it is.
	closedBy atomic.Pointer[error]
	// lease is the last that Connect was given.
	lease atomic.Int64
	// stopGuard is behind a pointer, since the released Server can be compared.
	stopGuard *func()
}

// instance is one life of the server.
type instance struct {
	nats    *server.Server
	log     serverLog
	answers *nats.Conn
}

// StartServer starts a server that keeps its state in dir. With no listen
// address, it opens no port. Beyond loopback, it needs access's token. With its
// certificate, it demands TLS.
func StartServer(dir, listen string, access Access) (*Server, error) {
	token := access.Token
	options := &server.Options{
		JetStream: true, StoreDir: dir, DontListen: listen == "", Authorization: token, NoSigs: true,
		// By default, a power cut may lose two minutes of acknowledged writes.
		SyncAlways: true,
		// By default, the limit follows what was free at the start, and freeing space would not raise it.
		JetStreamMaxStore: 1 << 60,
	}
	if listen != "" {
		var err error
		if options.Host, options.Port, err = listenAddress(listen, token != ""); err != nil {
			return nil, err
		}
		if access.CertFile != "" {
			certificate, err := tls.LoadX509KeyPair(access.CertFile, access.KeyFile)
			if err != nil {
				return nil, fmt.Errorf("DRAY_NATS_CERT and DRAY_NATS_KEY must name a certificate and its key, as PEM: %w", err)
			}
			options.TLS, options.TLSConfig = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
		}
	}
	if err := checkFree(dir, startRoom); err != nil {
		return nil, err
	}
	s := &Server{options: options}
	first, err := s.launch(true)
	if err != nil {
		return nil, err
	}
	s.current.Store(first)
	if s.listens() {
		s.address = first.nats.Addr().(*net.TCPAddr)
		options.Port = s.address.Port
	}
	ctx, cancel := context.WithCancel(context.Background())
	var guarding sync.WaitGroup
	guarding.Go(func() { s.guard(ctx, first.log.writes) })
	s.stopGuard = new(func() {
		cancel()
		guarding.Wait()
	})
	return s, nil
}

func (s *Server) listens() bool { return !s.options.DontListen }

func (s *Server) launch(withStore bool) (*instance, error) {
	options := s.options.Clone()
	options.JetStream = withStore
	ns, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	started := &instance{nats: ns, log: serverLog{fatal: make(chan error, 1), writes: make(chan error, 1)}}
	ns.SetLogger(started.log, false, false)
	ns.Start()
	if err = started.awaitReady(); err == nil && s.listens() {
		err = s.answerRoom(started)
	}
	if err != nil {
		started.stop()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return started, nil
}

func (i *instance) awaitReady() error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		select {
		case err := <-i.log.fatal:
			return err
		default:
		}
		if i.nats.ReadyForConnections(100 * time.Millisecond) {
			return nil
		}
	}
	return errors.New("not ready after a minute")
}

func (i *instance) stop() {
	if i.answers != nil {
		i.answers.Close()
	}
	i.nats.Shutdown()
	i.nats.WaitForShutdown()
}

func listenAddress(listen string, guarded bool) (host string, port int, err error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return "", 0, fmt.Errorf("DRAY_NATS_LISTEN must be host:port: %w", err)
	}
	if !guarded && !address.IP.IsLoopback() {
		return "", 0, fmt.Errorf("listening on %s would let anyone on the network run jobs here: set DRAY_NATS_TOKEN, on every process of the fleet", listen)
	}
	if address.IP != nil {
		host = address.IP.String()
	}
	if address.Port == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, address.Port, nil
}

// URL is where other processes of this machine reach a server that listens.
func (s *Server) URL() string {
	if s.address.IP.IsUnspecified() {
		return "nats://127.0.0.1:" + strconv.Itoa(s.address.Port)
	}
	return "nats://" + net.JoinHostPort(s.address.IP.String(), strconv.Itoa(s.address.Port))
}

// Connect joins the server from inside the process. See Options for the lease.
func (s *Server) Connect(ctx context.Context, lease time.Duration) (*Bus, error) {
	bus, err := s.connect(ctx, lease, currentInstance{s})
	if err != nil {
		return nil, err
	}
	bus.own = s
	s.lease.Store(int64(lease))
	return bus, nil
}

func (s *Server) connect(ctx context.Context, lease time.Duration, to nats.InProcessConnProvider) (*Bus, error) {
	// Without a port, no client outlives the server to miss what was in memory.
	hints := jetstream.MemoryStorage
	if s.listens() {
		hints = jetstream.FileStorage
	}
	return connect(ctx, Options{Lease: lease}, hints, nats.InProcessServer(to), nats.Token(s.options.Authorization))
}

// currentInstance lets a connection find the server again after a restart.
type currentInstance struct{ server *Server }

func (c currentInstance) InProcessConn() (net.Conn, error) {
	return c.server.current.Load().nats.InProcessConn()
}

// Close stops the server and waits for it.
func (s *Server) Close() {
	(*s.stopGuard)()
	last := s.current.Load()
	if !s.listens() {
		// Or else NATS sleeps for 50 ms, so that pullers hear of its end. Without a port, there are none to tell.
		_ = last.nats.ShutdownJetStream() // It fails only in a cluster.
	}
	last.stop()
}

// serverLog catches what NATS only logs: why it cannot start, and the first write that failed.
type serverLog struct{ fatal, writes chan error }

func (l serverLog) Fatalf(format string, args ...any) {
	keepFirst(l.fatal, fmt.Errorf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	// A stream and its file store each have such a line, with a small or a capital C.
	if _, cause, failed := strings.Cut(fmt.Sprintf(format, args...), "ritical write error: "); failed {
		keepFirst(l.writes, errors.New(cause))
	}
}

func keepFirst(in chan error, err error) {
	select {
	case in <- err:
	default:
	}
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Warnf(string, ...any)   {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

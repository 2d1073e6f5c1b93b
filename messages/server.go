package messages

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Server is a NATS server inside this process.
type Server struct {
	nats    *server.Server
	listens bool
	token   string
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
	ns, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := fatalLog(make(chan error, 1))
	ns.SetLogger(log, false, false)
	ns.Start()
	for deadline := time.Now().Add(time.Minute); ; {
		select {
		case err = <-log:
		default:
			if ns.ReadyForConnections(100 * time.Millisecond) {
				return &Server{nats: ns, listens: listen != "", token: token}, nil
			}
			if time.Now().After(deadline) {
				err = errors.New("not ready after a minute")
			}
		}
		if err != nil {
			ns.Shutdown()
			return nil, fmt.Errorf("start NATS: %w", err)
		}
	}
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
	address := s.nats.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return "nats://127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return "nats://" + net.JoinHostPort(address.IP.String(), strconv.Itoa(address.Port))
}

// Connect joins the server from inside the process. See Options for the lease.
func (s *Server) Connect(ctx context.Context, lease time.Duration) (*Bus, error) {
	// Without a port, no client outlives the server to miss what was in memory.
	hints := jetstream.MemoryStorage
	if s.listens {
		hints = jetstream.FileStorage
	}
	return connect(ctx, Options{Lease: lease}, hints, nats.InProcessServer(s.nats), nats.Token(s.token))
}

// Close stops the server and waits for it.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// fatalLog catches the reason why a server cannot start, which it only logs.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}

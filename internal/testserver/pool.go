// Package testserver starts throwaway PostgreSQL, MariaDB and MySQL servers on
// free loopback ports, and offers a TCP proxy that breaks connections to them.
//
// A package's TestMain holds one [Pool]:
//
//	var servers = testserver.NewPool()
//
//	func TestMain(m *testing.M) {
//		defer servers.Close()
//		m.Run()
//	}
//
// A test whose server is not installed is skipped, or fails if CI=true.
package testserver

import (
	"slices"
	"sync"
	"testing"
)

// Pool shares one server of each kind among a package's tests, and starts each
// when it is first asked for. It is safe for parallel tests.
type Pool struct {
	postgres sharedServer
	mysql    [flavourCount]sharedServer
	skips    skipLog

	// others has the starter of each server of [Shared], and stops those that started.
	others sync.Map
	mu     sync.Mutex
	stops  []func()
}

type sharedServer struct {
	once   sync.Once
	server *Server
	err    error
}

// NewPool returns a pool that has started nothing yet.
func NewPool() *Pool { return &Pool{} }

// Close stops the servers and names the tests that were skipped for want of one.
// Call it after the last test has ended.
func (p *Pool) Close() {
	p.postgres.stop()
	for i := range p.mysql {
		p.mysql[i].stop()
	}
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	p.skips.report()
}

// Postgres returns an empty database that is dropped when the test ends.
func (p *Pool) Postgres(t testing.TB) *Database {
	t.Helper()
	server, err := p.postgres.get(func() (*Server, error) { return StartPostgres(Options{}) })
	p.Require(t, err)
	return server.NewDatabase(t)
}

// MySQL returns an empty database that is dropped when the test ends.
func (p *Pool) MySQL(t testing.TB, flavour Flavour) *Database {
	t.Helper()
	server, err := p.mysql[flavour].get(func() (*Server, error) { return StartMySQL(flavour, Options{}) })
	p.Require(t, err)
	return server.NewDatabase(t)
}

// EachMySQL runs test as a subtest on an empty database of each flavour.
func (p *Pool) EachMySQL(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	for flavour := range flavourCount {
		t.Run(flavour.String(), func(t *testing.T) { test(t, p.MySQL(t, flavour)) })
	}
}

// PrivatePostgres is like [Pool.Postgres], on a server that lives for this test only.
func (p *Pool) PrivatePostgres(t testing.TB, opts Options) *Database {
	t.Helper()
	server, err := StartPostgres(opts)
	p.Require(t, err)
	t.Cleanup(server.Stop)
	return server.NewDatabase(t)
}

// PrivateMySQL is like [Pool.MySQL], on a server that lives for this test only.
func (p *Pool) PrivateMySQL(t testing.TB, flavour Flavour, opts Options) *Database {
	t.Helper()
	server, err := StartMySQL(flavour, opts)
	p.Require(t, err)
	t.Cleanup(server.Stop)
	return server.NewDatabase(t)
}

func (s *sharedServer) get(start func() (*Server, error)) (*Server, error) {
	s.once.Do(func() { s.server, s.err = start() })
	return s.server, s.err
}

func (s *sharedServer) stop() {
	if s.server != nil {
		s.server.Stop()
	}
}

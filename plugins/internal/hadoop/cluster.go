package hadoop

import (
	"context"
	"crypto/tls"
	"errors"
	"net/url"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/kerberos"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// failoverPatience is how long a call waits for one of several NameNodes to become active.
const failoverPatience = 45 * time.Second

// Cluster says how to reach one HDFS, and as whom.
type Cluster struct {
	// Scheme is hdfs, webhdfs or swebhdfs. Authority is an address or a name service.
	Scheme, Authority string
	Config            Config
	// Login is nil without Kerberos, when the cluster takes User on trust.
	Login *kerberos.Login
	User  string
	// AllowPlainRequests goes on although the cluster asks for encrypted RPC.
	AllowPlainRequests bool
	TLS                *tls.Config
}

// session is what both kinds of store have.
type session struct {
	Cluster
	settings
	addresses []string
	// made has the folders that are known to exist.
	made map[string]bool
	// avoiding has the DataNodes that have failed. noneLeft says that they had to be tried again.
	avoiding            atomic.Pointer[[]dataNode]
	marksRead, noneLeft bool

	// lifetime ends with the store, or shortly after its context.
	lifetime context.Context
	end      func()
	renewal  sync.WaitGroup
}

// Connect opens a store, for one goroutine at a time.
func (c Cluster) Connect(ctx context.Context) (_ storage.Store, err error) {
	s := &session{Cluster: c, made: map[string]bool{}}
	kind := map[string][2]string{"hdfs": {"rpc", "8020"}, "webhdfs": {"http", "9870"}, "swebhdfs": {"https", "9871"}}[c.Scheme]
	if s.addresses, err = c.Config.addresses(c.Authority, kind[0], kind[1]); err == nil {
		s.settings, err = c.Config.settings(storage.StallTimeout)
	}
	if err != nil {
		return nil, &engine.KeyError{Key: "hadoopConfig", Err: err}
	}
	s.lifetime, s.end = storage.Outlive(ctx)
	if c.Login != nil {
		s.renewal.Go(func() { c.Login.KeepFresh(s.lifetime) })
	}
	if c.Scheme == "hdfs" {
		return &native{session: s, ctx: ctx}, nil
	}
	return newWeb(s), nil
}

func (s *session) Name(path string) string          { return s.Scheme + "://" + s.Authority + path }
func (*session) Join(dir, name string) string       { return path.Join(dir, name) }
func (*session) Sync(context.Context, string) error { return nil }

func (s *session) close() {
	s.end()
	s.renewal.Wait()
}

// insist repeats a call through a failover. A lone NameNode gets one more try,
// for a connection that has gone stale.
func (s *session) insist(ctx context.Context, call func() error) error {
	start := time.Now()
	for delay := time.Duration(0); ; delay = min(2*delay+100*time.Millisecond, 2*time.Second) {
		err := storage.Lasting(call())
		if err == nil || engine.IsPermanent(err) || len(s.addresses) == 1 && delay > 0 ||
			time.Since(start) > failoverPatience {
			return s.markAway(err)
		}
		if !wait.Pause(ctx, delay) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// markAway leaves out a DataNode that a request was sent on to, since planning has not shown that it can be reached.
func (s *session) markAway(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		if asked, _ := url.Parse(request.URL); asked == nil || !slices.Contains(s.addresses, asked.Host) {
			return err
		}
	}
	return engine.Reaching(s.Authority, err)
}

// makeOnce spares the NameNode a call for each file of a folder.
func (s *session) makeOnce(dir string, create func() error) (err error) {
	if !s.made[dir] {
		err = create()
		s.made[dir] = err == nil
	}
	return err
}

// loginError blames the job, unless the KDC did not answer.
func loginError(err error) error {
	if errors.Is(err, kerberos.ErrUnreachable) {
		return err
	}
	// A missing keytab must not pass for a missing path.
	return engine.BadKey("haveKerberos", "%v", err)
}

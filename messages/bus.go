package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const defaultLease = 15 * time.Second

// Options says how to reach NATS, and how to set it up if it is new.
type Options struct {
	// URL is a server's address, or several with commas between.
	URL string
	// Token is the server's token, if it wants one.
	Token string
	// Lease is how long a silent holder keeps its work. It is one value for the
	// whole fleet: zero keeps what is set, or else 15 seconds.
	Lease time.Duration
}

// Bus is a connection to the NATS that a fleet, or one embedded run, shares.
type Bus struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	state  bucket
	leases bucket
	runs   jetstream.Stream
	tasks  jetstream.Stream
	calls  jetstream.Stream
	lease  time.Duration
}

// Connect joins a fleet, and creates its streams if they are missing.
func Connect(ctx context.Context, o Options) (*Bus, error) {
	return connect(ctx, o, jetstream.FileStorage)
}

// connect keeps the queues and leases, which can be rebuilt, in hints storage.
func connect(ctx context.Context, o Options, hints jetstream.StorageType, options ...nats.Option) (*Bus, error) {
	options = append(options, nats.Name("dray"), nats.MaxReconnects(-1), nats.ReconnectWait(outagePause),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // Only hints can be dropped.
	if o.Token != "" {
		options = append(options, nats.Token(o.Token))
	}
	conn, err := nats.Connect(o.URL, options...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, errors.New("NATS refused the login: check DRAY_NATS_TOKEN, or the credentials in DRAY_NATS_URL")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach NATS: start `dray serve`, or check DRAY_NATS_URL: %w", err)
	}
	b := &Bus{conn: conn}
	if err := b.setUp(ctx, o.Lease, hints); err != nil {
		conn.Close()
		return nil, err
	}
	return b, nil
}

func (b *Bus) setUp(ctx context.Context, lease time.Duration, hints jetstream.StorageType) (err error) {
	if err := checkServerVersion(b.conn.ConnectedServerVersion()); err != nil {
		return err
	}
	if b.js, err = jetstream.New(b.conn); err != nil {
		return err
	}
	var state, leases jetstream.Stream
	for _, s := range []struct {
		stream *jetstream.Stream
		config jetstream.StreamConfig
	}{
		{&state, bucketConfig("DRAY_STATE", 0, jetstream.FileStorage)},
		{&leases, bucketConfig("DRAY_LEASES", cmp.Or(lease, defaultLease), hints)},
		{&b.runs, queueConfig("DRAY_RUNS", runSubjects, hints)},
		{&b.tasks, queueConfig("DRAY_TASKS", taskSubjects, hints)},
		{&b.calls, queueConfig("DRAY_HOOKS", callSubjects, hints)},
	} {
		if *s.stream, err = b.js.Stream(ctx, s.config.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
			*s.stream, err = b.js.CreateStream(ctx, s.config)
		}
		if err != nil {
			return fmt.Errorf("open stream %s (NATS needs JetStream on): %w", s.config.Name, err)
		}
	}
	config := leases.CachedInfo().Config
	if lease != 0 && config.MaxAge != lease {
		config.MaxAge, config.Duplicates = lease, 0
		if leases, err = b.js.UpdateStream(ctx, config); err != nil {
			return fmt.Errorf("set the lease: %w", err)
		}
	}
	b.state, b.leases, b.lease = newBucket(b.js, state), newBucket(b.js, leases), config.MaxAge
	return nil
}

func checkServerVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 14 {
		return fmt.Errorf("the NATS server is version %s, but Dray needs 2.14 or later: upgrade it, or use `dray serve`, which has its own", version)
	}
	return nil
}

// Close ends the connection.
func (b *Bus) Close() { b.conn.Close() }

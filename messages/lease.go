package messages

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dray-sync/dray/internal/wait"
)

var (
	// ErrLost means that a lease ran out, or that its record has a new owner.
	ErrLost = errors.New("the lease is lost")
	// ErrTaken means that the work is held by another, or no longer waits.
	ErrTaken = errors.New("already taken")
)

// lease is a key that expires unless it is renewed. The server's clock alone
// decides that, so hosts need not agree on the time.
type lease struct {
	bus      *Bus
	key      string
	token    []byte
	revision uint64
	// taken is when it was asked for, and reconnects how often the bus had reconnected by then.
	taken      time.Time
	reconnects uint64

	// ctx ends with ErrLost as its cause when the lease can no longer be trusted.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	keepers sync.WaitGroup
}

// acquire takes a lease and renews it until release. It asks verify as often,
// which may end the lease by returning an error.
func (b *Bus) acquire(ctx context.Context, key string, verify func(context.Context) error) (*lease, error) {
	token, err := encode(rand.Text())
	if err != nil {
		return nil, err
	}
	l := &lease{bus: b, key: key, token: token, taken: time.Now(), reconnects: b.conn.Stats().Reconnects}
	if err := l.write(ctx, b.leases); err != nil {
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	l.keepers.Go(l.keep)
	if verify != nil {
		l.keepers.Go(func() { l.keepVerifying(verify) })
	}
	return l, nil
}

// write renews the lease, or takes it if it is free.
func (l *lease) write(ctx context.Context, leases bucket) error {
	for {
		revision, err := leases.swap(ctx, l.key, l.token, l.revision)
		if err == nil {
			l.revision = revision
		}
		if !errors.Is(err, errConflict) {
			return err
		}
		holder, revision, err := l.bus.leases.get(ctx, l.key)
		switch {
		case err == nil && !bytes.Equal(holder, l.token):
			return ErrTaken
		case err != nil && !errors.Is(err, ErrNotFound):
			return err
		}
		l.revision = revision
	}
}

func (l *lease) keep() {
	// Trust counts from the start of the last good renewal, and ends a little
	// before the server would let another take over.
	trust := l.bus.lease * 9 / 10
	renewed := time.Now()
	for wait.Pause(l.ctx, l.bus.lease/4) {
		started := time.Now()
		ctx, cancel := context.WithDeadline(l.ctx, renewed.Add(trust))
		err := l.write(ctx, l.bus.renewals)
		cancel()
		if err != nil {
			l.cancel(ErrLost)
			return
		}
		renewed = started
	}
}

// keepVerifying goes apart from the renewals, since it reads a record, and that may wait for other runs' writes.
func (l *lease) keepVerifying(verify func(context.Context) error) {
	for wait.Pause(l.ctx, l.bus.lease/4) {
		if verify(l.ctx) != nil {
			l.cancel(ErrLost)
		}
	}
}

func (l *lease) release() {
	l.cancel(ErrLost)
	l.keepers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	// Deleting by revision cannot hit a successor's lease. If it fails, the lease expires.
	if l.isAsTaken() && l.bus.leases.stream.DeleteMsg(ctx, l.revision) == nil {
		return
	}
	if holder, revision, err := l.bus.leases.get(ctx, l.key); err == nil && bytes.Equal(holder, l.token) {
		_ = l.bus.leases.stream.DeleteMsg(ctx, revision)
	}
}

// drop is release where nobody waits for the lease. It asks for no answer, which spares a short task a round trip.
func (l *lease) drop() {
	l.cancel(ErrLost)
	l.keepers.Wait()
	if !l.isAsTaken() {
		l.release()
		return
	}
	subject := jetstream.DefaultAPIPrefix + "STREAM.MSG.DELETE." + l.bus.leases.stream.CachedInfo().Config.Name
	// If it is lost, the lease expires.
	_ = l.bus.conn.Publish(subject, fmt.Appendf(nil, `{"seq":%d,"no_erase":true}`, l.revision))
}

// isAsTaken reports whether the revision is surely the lease's own: no renewal has begun, and no restarted server
// can have given the number to another key.
func (l *lease) isAsTaken() bool {
	conn := l.bus.conn
	return time.Since(l.taken) < l.bus.lease/4 && conn.IsConnected() && conn.Stats().Reconnects == l.reconnects
}

// Lock waits until nobody else on this NATS holds the name.
func (b *Bus) Lock(ctx context.Context, name string) (unlock func(), err error) {
	sum := sha256.Sum256([]byte(name))
	l, err := b.waitFor(ctx, "lock."+hex.EncodeToString(sum[:]))
	if err != nil {
		return nil, err
	}
	return l.release, nil
}

// waitFor takes a lease once it is free.
func (b *Bus) waitFor(ctx context.Context, key string) (*lease, error) {
	const poll = 50 * time.Millisecond
	for {
		if l, err := b.acquire(ctx, key, nil); !errors.Is(err, ErrTaken) {
			return l, err
		}
		if !wait.Pause(ctx, poll) {
			return nil, ctx.Err()
		}
	}
}

package messages

import (
	"context"
	"errors"
	"sync/atomic"
)

// record is what can be claimed.
type record interface {
	Run | Task | Call
	term() int
	// isSpent reports whether nobody will want its lease again.
	isSpent() bool
}

// Claim is the ownership of a run, a task or a hook call: its lease, and the term under
// which its record may be written.
type Claim[T record] struct {
	bus   *Bus
	key   string
	lease *lease
	term  atomic.Int64
	// written is what this claim stored last. Its next update starts from that, and reads only if it is outdated.
	written atomic.Pointer[version]
	spent   atomic.Bool
}

// claim takes a record's lease, then lets take raise its term or refuse.
func claim[T record](ctx context.Context, b *Bus, key string, take func(*T) error) (*Claim[T], T, error) {
	return claimFrom(ctx, b, key, version{}, take)
}

// claimFrom is [claim] of a record that may still be at a known version.
func claimFrom[T record](
	ctx context.Context, b *Bus, key string, known version, take func(*T) error,
) (*Claim[T], T, error) {
	var taken T
	c := &Claim[T]{bus: b, key: key}
	var err error
	c.lease, err = b.acquire(ctx, key, func(ctx context.Context) error {
		if c.term.Load() == 0 {
			return nil
		}
		_, err := c.Read(ctx)
		return err
	})
	if err != nil {
		return nil, taken, err
	}
	taken, written, err := updateFrom(ctx, b.state, key, known, take)
	if err != nil {
		c.Release()
		if errors.Is(err, ErrNotFound) {
			err = ErrTaken
		}
		return nil, taken, err
	}
	c.written.Store(&written)
	c.term.Store(int64(taken.term()))
	return c, taken, nil
}

// Context ends, with [ErrLost] as its cause, when the claim does.
func (c *Claim[T]) Context() context.Context { return c.lease.ctx }

// Read returns the record as the stream's leader has it, or [ErrLost].
func (c *Claim[T]) Read(ctx context.Context) (T, error) {
	current, _, err := load[T](ctx, c.bus.state, c.key)
	if errors.Is(err, ErrNotFound) || err == nil && !c.owns(current) {
		err = ErrLost
	}
	return current, err
}

// Update changes the record, or returns [ErrLost]. change may be called again,
// even on its own result.
func (c *Claim[T]) Update(ctx context.Context, change func(*T)) error {
	updated, written, err := updateFrom(ctx, c.bus.state, c.key, *c.written.Load(), func(current *T) error {
		if !c.owns(*current) {
			return ErrLost
		}
		change(current)
		return nil
	})
	c.written.Store(&written)
	c.spent.Store(err == nil && updated.isSpent())
	if errors.Is(err, ErrNotFound) {
		return ErrLost
	}
	return err
}

func (c *Claim[T]) owns(current T) bool { return int64(current.term()) == c.term.Load() }

// Release gives up the lease.
func (c *Claim[T]) Release() {
	if c.spent.Load() {
		c.lease.drop()
		return
	}
	c.lease.release()
}

package mysql

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// stopPatience is how long a statement gets to stop, before its session is given up.
const stopPatience = 8 * time.Second

// callKeeping is call for a session with a snapshot. It ends a statement, where call would end the session.
func (c *conn) callKeeping(ctx context.Context, exchange func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	wanted, giveUp := context.WithCancel(ctx)
	defer giveUp()
	over := make(chan struct{})
	var stopper sync.WaitGroup
	stopper.Go(func() { c.stopStatement(wanted, over) })
	err := exchange()
	if errors.As(err, new(callerError)) {
		giveUp()
		c.dropResults()
	}
	close(over)
	stopper.Wait()
	if wanted.Err() == nil {
		return c.classify(ctx, err)
	}
	// A KILL that came too late for its statement may hit the next one.
	hangUp := time.AfterFunc(sqlconn.CancelTimeout, c.dialer.Close)
	defer hangUp.Stop()
	_, spent := c.wire.query([]byte("DO SLEEP(0)"), nil)
	c.abandoned = spent != nil
	return cmp.Or(ctx.Err(), err)
}

// stopStatement kills the running statement once it is no longer wanted, until it is over.
func (c *conn) stopStatement(wanted context.Context, over <-chan struct{}) {
	select {
	case <-over:
		return
	case <-wanted.Done():
	}
	hangUp := time.AfterFunc(stopPatience, c.dialer.Close)
	defer hangUp.Stop()
	for {
		c.kill("QUERY ")
		select {
		case <-over:
			return
		case <-time.After(time.Second):
		}
	}
}

// dropResults reads what is left of a result. If that fails for good, so does ReuseSnapshot.
func (c *conn) dropResults() {
	last, err := c.wire.readRows(func([]byte) error { return nil })
	if err == nil && last.more {
		_, _ = c.wire.readResults(nil, nil)
	}
}

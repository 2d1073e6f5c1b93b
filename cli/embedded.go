package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/dray-sync/dray/messages"
)

// withBus gives use the fleet's NATS or, if there is none, the run's own in this process.
func (a *app) withBus(ctx context.Context, id string, use func(*messages.Bus) error) error {
	if a.settings.NATSURL != "" {
		bus, err := a.connect(ctx, 0)
		if err != nil {
			return err
		}
		defer bus.Close()
		return use(bus)
	}

	dir, err := a.settings.makeDataDir("runs", id)
	if err != nil {
		return err
	}
	bus, stopServer, err := a.startServer(ctx, dir, "")
	if err != nil {
		_ = os.Remove(dir) // Only if it is empty: it may be another process's.
		return err
	}
	err = use(bus)
	ctx = context.WithoutCancel(ctx)
	run, readErr := bus.Run(ctx, id)
	if readErr == nil && run.Counts.Dirty > 0 {
		err = errors.Join(err, a.saveDirtyRows(ctx, bus, id))
	}
	stopServer()
	if errors.Is(readErr, messages.ErrNotFound) || readErr == nil && (!run.Touched || run.State == messages.RunSucceeded) {
		_ = os.RemoveAll(dir)
	}
	return err
}

// withOwnRoles runs a planner, a hook service and these channels during use, unless a fleet has its own.
func (a *app) withOwnRoles(ctx context.Context, bus *messages.Bus, group string, channels int, r *report, use func() error) error {
	if a.settings.NATSURL != "" {
		return use()
	}
	// The roles outlive an interrupt, since it is they who cancel the run.
	stop, err := a.startRoles(context.WithoutCancel(ctx), roles{
		bus: bus, groups: []string{group}, planner: true, hooks: true, channels: channels,
		lock: a.lockOnThisMachine, log: a.logger(slog.LevelWarn), stdout: r.rows,
	})
	if err != nil {
		return err
	}
	defer stop()
	return use()
}

func (a *app) connect(ctx context.Context, lease time.Duration) (*messages.Bus, error) {
	if a.settings.NATSURL == "" {
		return nil, errors.New("set DRAY_NATS_URL to the fleet's NATS, such as the nats://127.0.0.1:4222 of `dray serve`")
	}
	return messages.Connect(ctx, messages.Options{URL: a.settings.NATSURL, Token: a.settings.NATSToken, Lease: lease})
}

// startServer starts NATS on the state in dir, which it locks.
func (a *app) startServer(ctx context.Context, dir, listen string) (bus *messages.Bus, stop func(), err error) {
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return nil, nil, fmt.Errorf("another Dray is using %s: stop it, or set DRAY_DATA_DIR to another folder", dir)
	}
	server, err := messages.StartServer(dir, listen, a.settings.NATSToken)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	stopServer := func() {
		server.Close()
		_ = lock.Close()
	}
	if bus, err = server.Connect(ctx, a.settings.Lease); err != nil {
		stopServer()
		return nil, nil, err
	}
	if listen != "" {
		a.logger(slog.LevelInfo).Info("NATS is listening", "url", server.URL(), "state", dir)
	}
	return bus, func() {
		bus.Close()
		stopServer()
	}, nil
}

// lockOnThisMachine keeps embedded runs, which share no NATS, from committing
// to one target at once.
func (a *app) lockOnThisMachine(ctx context.Context, target string) (unlock func(), err error) {
	dir, err := a.settings.makeDataDir("locks")
	if err != nil {
		return nil, err
	}
	// Lock files cannot safely be removed, so targets share 256 of them.
	lock := flock.New(filepath.Join(dir, fmt.Sprintf("%02x", sha256.Sum256([]byte(target))[0])))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", target, err)
	}
	return func() { _ = lock.Close() }, nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/dray-sync/dray/messages"
)

var errInUse = errors.New("another Dray is using")

// withFleet gives use the NATS at DRAY_NATS_URL.
func (a *app) withFleet(ctx context.Context, use func(*messages.Bus) error) error {
	bus, err := a.connect(ctx, messages.Options{})
	if err != nil {
		return err
	}
	defer bus.Close()
	return use(bus)
}

func (a *app) connect(ctx context.Context, o messages.Options) (*messages.Bus, error) {
	if a.settings.NATSURL == "" {
		return nil, errors.New("set DRAY_NATS_URL to the fleet's NATS, such as the nats://127.0.0.1:4222 of `dray serve`")
	}
	o.URL, o.Access = a.settings.NATSURL, a.settings.access()
	return messages.Connect(ctx, o)
}

// join connects a role, which waits for NATS, since a fleet's processes start in any order.
// Only planners change the lease.
func (a *app) join(ctx context.Context, planner bool, log *slog.Logger) (*messages.Bus, error) {
	o := messages.Options{Replicas: a.settings.NATSReplicas}
	if planner {
		o.Lease = a.settings.Lease
	}
	for tries := 0; ; tries++ {
		bus, err := a.connect(ctx, o)
		if !errors.Is(err, messages.ErrUnreachable) {
			return bus, err
		}
		if tries%60 == 0 {
			log.Warn("waiting for NATS", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// ownServer is a NATS in this process, on state that it has locked.
type ownServer struct {
	*messages.Server
	bus  *messages.Bus
	lock *flock.Flock
}

func (a *app) startServer(ctx context.Context, dir, listen string) (*ownServer, error) {
	s := &ownServer{lock: flock.New(filepath.Join(dir, "lock"))}
	locked, err := s.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("%w %s: stop it, or set DRAY_DATA_DIR to another folder", errInUse, dir)
	}
	if s.Server, err = messages.StartServer(dir, listen, a.settings.access()); err == nil {
		s.bus, err = s.Connect(ctx, a.settings.Lease)
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *ownServer) stop() {
	if s.bus != nil {
		s.bus.Close()
	}
	if s.Server != nil {
		s.Close()
	}
	_ = s.lock.Close()
}

func checkRunID(id string) error {
	if !messages.IsRunID(id) {
		return fmt.Errorf("%q is not a run id: `dray runs` lists them", id)
	}
	return nil
}

// withRun gives use a run that exists, on the fleet or kept on this machine.
func (a *app) withRun(ctx context.Context, id string, use func(*messages.Bus, messages.Run) error) error {
	if err := checkRunID(id); err != nil {
		return err
	}
	read := func(bus *messages.Bus) error {
		run, err := bus.Run(ctx, id)
		if errors.Is(err, messages.ErrNotFound) {
			return fmt.Errorf("there is no run %s: `dray runs` lists those within the retention", id)
		} else if err != nil {
			return err
		}
		return use(bus, run)
	}
	if a.settings.NATSURL != "" {
		return a.withFleet(ctx, read)
	}
	dir, err := a.keptRunDir(id)
	if err != nil {
		return err
	}
	server, err := a.startServer(ctx, dir, "")
	if errors.Is(err, errInUse) {
		return stillRunning(id)
	} else if err != nil {
		return err
	}
	defer server.stop()
	return read(server.bus)
}

type stillRunning string

func (id stillRunning) Error() string {
	return fmt.Sprintf("run %s is going on in a process of its own, which alone can show or stop it", string(id))
}

func (a *app) keptRunDir(id string) (string, error) {
	dir, err := a.settings.dataPath("runs", messages.RootOf(id))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("run %s has nothing to resume or show on this machine: it succeeded, or is on a fleet that DRAY_NATS_URL must name", id)
	}
	return dir, nil
}

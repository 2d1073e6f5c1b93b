package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dray-sync/dray/planner"
)

// pruneEmbedded applies the retention to what embedded runs have left. With no
// process that stays, it is done now and then after a run.
func (a *app) pruneEmbedded(ctx context.Context, r *report) {
	root, err := a.settings.dataPath()
	retention := a.settings.Retention
	stamp := filepath.Join(root, "pruned")
	if err != nil || a.settings.NATSURL != "" || retention == 0 || age(stamp) < min(retention/4, time.Hour) || os.WriteFile(stamp, nil, 0o600) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	each := func(folder string, visit func(path string)) {
		entries, _ := os.ReadDir(filepath.Join(root, folder)) // Without it, there are none.
		for _, entry := range entries {
			visit(filepath.Join(root, folder, entry.Name()))
		}
	}
	each("runs", func(dir string) {
		idle := min(age(dir), age(filepath.Join(dir, "lock")))
		if idle < retention || ctx.Err() != nil {
			return
		}
		switch err := a.discardIn(ctx, dir, r); {
		case err == nil || errors.Is(err, errInUse):
		case idle > 2*retention: // A target that is gone for good must not keep the run for ever.
			_ = os.RemoveAll(dir)
		default:
			r.warn(fmt.Sprintf("cannot clean up after an old run yet: %v", err))
		}
	})
	each("dirty", func(path string) {
		if age(path) > retention {
			_ = os.Remove(path)
		}
	})
	each("shelf", func(path string) {
		if strings.HasPrefix(filepath.Base(path), planner.WrotePrefix) && age(path) > 2*retention {
			_ = os.Remove(path)
		}
	})
}

// age takes a missing file for a very old one.
func age(path string) time.Duration {
	var changed time.Time
	if info, err := os.Stat(path); err == nil {
		changed = info.ModTime()
	}
	return time.Since(changed)
}

// discardIn removes an embedded run, with its ledger rows and staged files.
func (a *app) discardIn(ctx context.Context, dir string, r *report) error {
	server, err := a.startServer(ctx, dir, "")
	if err != nil {
		return err
	}
	err = planner.Discard(ctx, a.plannerConfig(a.ownRoles(server.bus, r)), filepath.Base(dir))
	if server.stop(); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

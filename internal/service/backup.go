package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dray-sync/dray/internal/connections"
	"github.com/dray-sync/dray/internal/durable"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/messages"
)

const (
	// pausedKey is where the shelf names the jobs that a final backup disabled, so that repeating it loses none.
	pausedKey = "paused"
	idlePoll  = 200 * time.Millisecond
	// namesShown bounds a list in a message.
	namesShown = 10
)

// ErrNoFleet refuses a backup or a restore where Dray runs alone.
var ErrNoFleet = errors.New("a backup is of a fleet: set DRAY_NATS_URL. Without a fleet, the watermarks and " +
	"connections are the folder shelf in DRAY_DATA_DIR: copy that while no job runs")

// Contents says what a backup holds.
type Contents struct {
	Taken       time.Time `json:"taken"`
	Jobs        int       `json:"jobs"`
	Connections int       `json:"connections"`
	// Watermarks counts the jobs that have any.
	Watermarks int      `json:"watermarks"`
	Runs       int      `json:"runs"`
	Warnings   []string `json:"warnings,omitempty"`
}

func contentsOf(header backupHeader, v *messages.Inventory, arrival connections.Arrival) Contents {
	c := Contents{
		Taken: header.Taken, Jobs: len(v.Jobs), Connections: arrival.Count, Watermarks: len(v.Watermarks),
		Runs: len(v.Runs),
	}
	var unfinished, holding []string
	for id, isOver := range v.Runs {
		if !isOver {
			unfinished = append(unfinished, id)
		} else if v.Holders[id] {
			holding = append(holding, id)
		}
	}
	c.warnOf(unfinished, "these runs were not over, so a restore has them as failed, and their rows may have landed")
	c.warnOf(holding, "these runs left rows past a watermark, and can be resumed only on the fleet that ran them")
	return c
}

func (c *Contents) warnOf(names []string, text string) {
	if len(names) > 0 {
		c.Warnings = append(c.Warnings, text+": "+someOf(names))
	}
}

func someOf(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
	}
	return strings.Join(names, ", ")
}

// BackingUp says how a backup is taken.
type BackingUp struct {
	// Final first stops the fleet from moving any more rows. Waiting is then told which runs are left.
	Final   bool
	Waiting func(runs string)
}

// Backup writes the fleet's state to a file that only its owner can read.
func (s *Service) Backup(
	ctx context.Context, location string, store connections.Store, how BackingUp,
) (Contents, error) {
	header, inventory := backupHeader{Format: backupFormat, Version: backupVersion}, messages.NewInventory()
	err := durable.ReplaceFile(location, 0o600, func(w io.Writer) (err error) {
		if how.Final {
			if header.Paused, err = s.handOver(ctx, how.Waiting); err != nil {
				return fmt.Errorf("jobs may be disabled already, so repeat the final backup: %w", err)
			}
		}
		header.ID, header.Taken = rand.Text(), time.Now().UTC().Truncate(time.Second)
		return writeBackup(w, header, func(write func(messages.Saved) error) error {
			return s.Bus.EachSaved(ctx, func(entry messages.Saved) error {
				if entry.Key == "shelf."+pausedKey {
					return nil
				}
				return cmp.Or(inventory.Add(entry), write(entry))
			})
		})
	})
	if err != nil {
		return Contents{}, err
	}
	arrival, err := store.Receive(ctx, inventory.Shelf[connections.ShelfKey])
	return contentsOf(header, inventory, arrival), err
}

// handOver disables the jobs, lets their runs end, and takes the watermarks away. It names the jobs that were enabled.
func (s *Service) handOver(ctx context.Context, waiting func(string)) (paused []string, _ error) {
	jobs, err := s.allJobs(ctx)
	if err != nil {
		return nil, err
	}
	var incremental, enabled []string
	for name, stored := range jobs {
		if stored.Rules.Incremental {
			incremental = append(incremental, name)
		}
		if !stored.Disabled {
			enabled = append(enabled, name)
		}
	}
	err = s.Bus.Shelf().Change(ctx, pausedKey, func(old string) string {
		paused = nil
		_ = json.Unmarshal([]byte(old), &paused) // It is empty at first.
		paused = slices.Compact(slices.Sorted(slices.Values(append(paused, enabled...))))
		text, _ := json.Marshal(paused) // Strings always encode.
		return string(text)
	})
	if err != nil {
		return nil, err
	}
	for _, name := range enabled {
		if err := s.Jobs().Disable(ctx, name, true); err != nil {
			return nil, err
		}
	}
	if err := s.awaitIdle(ctx, waiting); err != nil {
		return nil, err
	}
	if err := s.Bus.HandOverWatermarks(ctx, incremental, time.Now().UTC()); err != nil {
		return nil, err
	}
	// A run may have been submitted and planned in between.
	return paused, s.awaitIdle(ctx, waiting)
}

func (s *Service) awaitIdle(ctx context.Context, waiting func(string)) error {
	for told := ""; ; {
		busy := map[string]bool{}
		_, err := s.Bus.EachChangedJob(ctx, 0, func(stored messages.StoredJob) {
			for _, active := range stored.Active {
				busy[active.Runs()[0]] = true
			}
		})
		open, openErr := s.Bus.OpenRuns(ctx)
		for _, id := range open {
			busy[id] = true
		}
		if err := cmp.Or(err, openErr); err != nil || len(busy) == 0 {
			return err
		}
		if runs := someOf(slices.Collect(maps.Keys(busy))); runs != told {
			told = runs
			waiting(runs)
		}
		if !wait.Pause(ctx, idlePoll) {
			return ctx.Err()
		}
	}
}

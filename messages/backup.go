package messages

import (
	"context"
	"slices"
	"strings"
	"time"
)

const watermarksPrefix = "shelf.watermarks."

// Saved is a record or a log line, as a backup keeps it.
type Saved struct {
	// Key is a record's. A log line has Log in its place, which is its run's id.
	Key  string `json:"key,omitempty"`
	Log  string `json:"log,omitempty"`
	Data []byte `json:"data"`
}

// isOfTheMoment tells the keys that mean nothing on another fleet, or that are made again there.
func isOfTheMoment(key string) bool {
	kind, _, _ := strings.Cut(key, ".")
	return slices.Contains([]string{"open", "usage", "cancel", subjectsKey, restoreKey, rosterKind}, kind)
}

// EachSaved visits all that outlasts a fleet, in the order in which it was written. A record that changes meanwhile
// comes again, behind all that it refers to.
func (b *Bus) EachSaved(ctx context.Context, visit func(Saved) error) error {
	_, err := eachEntry(ctx, b.state.stream, b.state.prefix+">", 0, func(e entry) error {
		key := strings.TrimPrefix(e.Subject, b.state.prefix)
		if isOfTheMoment(key) {
			return nil
		}
		return visit(Saved{Key: key, Data: e.Data})
	})
	if err != nil {
		return err
	}
	_, err = eachEntry(ctx, b.logs, logSubjects+">", 0, func(e entry) error {
		return visit(Saved{Log: strings.TrimPrefix(e.Subject, logSubjects), Data: e.Data})
	})
	return err
}

// HandOverWatermarks puts in doubt those of every job that has any, and of these jobs.
func (b *Bus) HandOverWatermarks(ctx context.Context, jobs []string, at time.Time) error {
	keys, err := b.state.list(ctx, watermarksPrefix)
	if err != nil {
		return err
	}
	for _, name := range jobs {
		keys = append(keys, KeyOf(name))
	}
	for _, key := range keys {
		if err := changeDoubt(ctx, b.Shelf(), key, func(d *Doubt) { d.HandedOver = at }); err != nil {
			return err
		}
	}
	return nil
}

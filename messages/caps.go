package messages

import (
	"context"
	"encoding/hex"
	"slices"
)

const capsKey = "caps"

// Caps has the most channels that all runs together may use on each source.
type Caps map[string]int

// Caps reads what [Bus.SetCap] has set.
func (b *Bus) Caps(ctx context.Context) (Caps, error) {
	caps, _, err := loadOrZero[Caps](ctx, b.state, capsKey)
	return caps, err
}

// SetCap caps a source, or with zero lifts its cap.
func (b *Bus) SetCap(ctx context.Context, source string, channels int) error {
	_, err := upsert(ctx, b.state, capsKey, Caps{}, func(caps *Caps) error {
		if (*caps)[source] = channels; channels == 0 {
			delete(*caps, source)
		}
		return nil
	})
	return err
}

// Usage is who has a capped source's channels. It is a record and not a lease,
// since tasks go on when their planner dies.
type Usage struct {
	Held map[string]int `json:"held"`
	// Waiting has the runs that want one more, in the order in which they get it.
	Waiting []string `json:"waiting,omitempty"`
}

// InUse counts the channels that are held.
func (u Usage) InUse() (channels int) {
	for _, held := range u.Held {
		channels += held
	}
	return channels
}

func usageKey(source string) string { return "usage." + hex.EncodeToString([]byte(source)) }

// Usage reads who has a source's channels.
func (b *Bus) Usage(ctx context.Context, source string) (Usage, error) {
	usage, _, err := loadOrZero[Usage](ctx, b.state, usageKey(source))
	return usage, err
}

// UseSource records that a run holds this many of a source's channels. With a
// limit above zero it asks for one more, and queues for it if it is not granted.
func (b *Bus) UseSource(ctx context.Context, source, run string, held, limit int) (granted bool, err error) {
	_, err = upsert(ctx, b.state, usageKey(source), Usage{Held: map[string]int{}}, func(u *Usage) error {
		before, waited := u.Held[run], slices.Contains(u.Waiting, run)
		u.Held[run] = held
		if !waited {
			u.Waiting = append(u.Waiting, run)
		}
		place := slices.Index(u.Waiting, run)
		if granted = u.InUse()+place < limit; granted {
			u.Held[run]++
		}
		waits := limit > 0 && !granted
		if !waits {
			u.Waiting = slices.Delete(u.Waiting, place, place+1)
		}
		if u.Held[run] == before && waits == waited {
			return errUnchanged
		}
		if u.Held[run] == 0 {
			delete(u.Held, run)
		}
		return nil
	})
	return granted && err == nil, err
}

// LeaveSources gives back all that a run holds or waits for, also of sources whose cap is gone.
func (b *Bus) LeaveSources(ctx context.Context, run string) error {
	names, err := b.state.list(ctx, "usage.")
	for _, name := range names {
		source, _ := hex.DecodeString(name) // usageKey made it.
		if _, err := b.UseSource(ctx, string(source), run, 0, 0); err != nil {
			return err
		}
	}
	return err
}

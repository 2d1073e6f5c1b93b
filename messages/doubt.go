package messages

import (
	"context"
	"time"
)

const doubtPrefix = "doubt."

// Doubt says that another fleet may have moved the rows past a job's watermarks.
type Doubt struct {
	// Backup is when the backup that they were restored from was taken.
	Backup time.Time `json:"backup,omitzero"`
	// Latest says that, by the operator's word, nothing ran after it.
	Latest bool `json:"latest,omitempty"`
	// HandedOver is when a final backup took them away from this fleet.
	HandedOver time.Time `json:"handedOver,omitzero"`
	// Settled has the shards and the sources that are no longer in doubt.
	Settled map[string]bool `json:"settled,omitempty"`
}

// Stands reports whether there is a doubt.
func (d Doubt) Stands() bool { return !d.Backup.IsZero() || !d.HandedOver.IsZero() }

// DoubtOf reads a job's.
func DoubtOf(ctx context.Context, shelf Shelf, job string) (Doubt, error) {
	return getJSON[Doubt](ctx, shelf, doubtPrefix+KeyOf(job))
}

// ChangeDoubt changes a job's in one step. change may be called again.
func ChangeDoubt(ctx context.Context, shelf Shelf, job string, change func(*Doubt)) error {
	return changeDoubt(ctx, shelf, KeyOf(job), change)
}

func changeDoubt(ctx context.Context, shelf Shelf, jobKey string, change func(*Doubt)) error {
	return changeJSON(ctx, shelf, doubtPrefix+jobKey, func(d *Doubt) bool {
		change(d)
		return d.Stands()
	})
}

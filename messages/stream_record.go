package messages

import (
	"context"
	"errors"
	"slices"
)

// StreamRecord is what a [Shelf] keeps of a stream, from before it begins until it is dropped.
type StreamRecord struct {
	Job string `json:"job"`
	// Holder is the run that last led it, and Resumes how often that had been resumed.
	Holder  string       `json:"holder,omitempty"`
	Resumes int          `json:"resumes,omitempty"`
	Status  StreamStatus `json:"status"`
}

// Streams keeps the records of streams.
type Streams struct{ Shelf Shelf }

const streamIndexKey = "streams"

func streamKey(job string) string { return "stream." + KeyOf(job) }

// Get gives a record without a Job if there is none.
func (s Streams) Get(ctx context.Context, job string) (StreamRecord, error) {
	return getJSON[StreamRecord](ctx, s.Shelf, streamKey(job))
}

// Change changes a record in one step, and stores nothing if that then has no Job. change may be called again.
func (s Streams) Change(ctx context.Context, job string, change func(*StreamRecord)) error {
	return changeJSON(ctx, s.Shelf, streamKey(job), func(record *StreamRecord) bool {
		change(record)
		return record.Job != ""
	})
}

// Names lists the jobs that were added and not removed, in order.
func (s Streams) Names(ctx context.Context) ([]string, error) {
	return getJSON[[]string](ctx, s.Shelf, streamIndexKey)
}

// Add puts a job among the Names.
func (s Streams) Add(ctx context.Context, job string) error {
	return changeJSON(ctx, s.Shelf, streamIndexKey, func(names *[]string) bool {
		if at, found := slices.BinarySearch(*names, job); !found {
			*names = slices.Insert(*names, at, job)
		}
		return true
	})
}

// Remove removes a job's record and its name.
func (s Streams) Remove(ctx context.Context, job string) error {
	if err := s.Change(ctx, job, func(record *StreamRecord) { record.Job = "" }); err != nil {
		return err
	}
	return changeJSON(ctx, s.Shelf, streamIndexKey, func(names *[]string) bool {
		*names = slices.DeleteFunc(*names, func(name string) bool { return name == job })
		return len(*names) > 0
	})
}

// List gives every record.
func (s Streams) List(ctx context.Context) (records []StreamRecord, _ error) {
	names, err := s.Names(ctx)
	for _, name := range names {
		record, err := s.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		if record.Job != "" {
			records = append(records, record)
		}
	}
	return records, err
}

// IsLeading reports whether a stream's holder is a run on this NATS that may still change the target.
func (b *Bus) IsLeading(ctx context.Context, stream StreamRecord) (bool, error) {
	run, err := b.Run(ctx, stream.Holder)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && !run.State.Final() && run.State != RunHooks, err
}

package engine

import (
	"context"
	"time"
)

// Watcher finds the files that a trigger waits for. Its config struct is a [Plugin]'s.
type Watcher interface {
	// Find lists the files that match a path or URL with wildcards.
	Find(ctx context.Context, env *Env, pattern string) ([]Arrival, error)
}

// Arrival is a file that a [Watcher] found. Its path has slashes, and no scheme or host.
type Arrival struct {
	Path     string
	Size     int64
	Modified time.Time
}

// Incremental is a [Reader] that can read only what is new since an earlier
// run. Its Plan takes the watermarks from Env.Marks, and gives Source.Marks.
type Incremental interface {
	// Increments is nil if the job reads everything.
	Increments() *Increments
}

// Increments are the keys of a reader's "incremental".
type Increments struct {
	Column           string `json:"column" opts:"required,shorthand" help:"A column that grows with each new or changed row: a number, a time or text. A run reads what lies past the watermark."`
	Overlap          string `json:"overlap" opts:"blank" help:"How far before the watermark to start, for rows that commit late: 5m or 1d for a time, or a number. Use it with an upsert."`
	StreamingProcess bool   `json:"streamingProcess" help:"Runs again until a pass finds nothing new."`
}

// AnySource is the key in Env.Marks of the watermark for the sources that have none of their own.
const AnySource = "*"

// Mark is the watermark of one table or query, before and after a run. It is
// empty if the source has been read, and had no value.
type Mark struct {
	// From is nil on the first run.
	From *string `json:"from"`
	To   string  `json:"to"`
}

// Moves reports whether the run reads anything that is new.
func (m Mark) Moves() bool { return m.From == nil || *m.From != m.To }

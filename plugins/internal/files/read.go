package files

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// Decoder reads one format. Its errors need not name the file.
type Decoder interface {
	// Describe fills in the source's Schema, and perhaps Ragged and Spec. It
	// returns false if this file cannot tell, and the next should be asked.
	Describe(env *engine.Env, in *Input, src *engine.Source) (bool, error)
	// Cut divides a file into ranges of about this size. One range is enough.
	Cut(env *engine.Env, in *Input, size int64) ([]Range, error)
	// Decode reads a range that Cut gave, or a whole file.
	Decode(env *engine.Env, in *Input, src *engine.Source, r Range, out *engine.Output) error
}

// Range is a file's bytes from From up to To.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Before counts the lines or rows ahead of From, if the decoder knows.
	Before int64 `json:"before,omitempty"`
}

// piece is a range of one file. A split's Spec is a list of them.
type piece struct {
	File storage.Info `json:"file"`
	Range
}

// A range is small enough that a retry is cheap, and large enough to be worth a task.
const (
	minRange         = 16 << 20
	maxRange         = 512 << 20
	rangesPerChannel = 3
)

// Reading is a format on a storage.
type Reading struct {
	Store   storage.Store
	Decoder Decoder
	// RangeBytes, if not zero, replaces the size that Plan would choose for ranges.
	RangeBytes int64
}

// Plan makes each file a part of the source, and cuts up the large ones.
func (r Reading) Plan(ctx context.Context, env *engine.Env, found []storage.Info, channels int) (*engine.Source, error) {
	if len(found) > engine.MaxTasks {
		return nil, engine.BadKey("path", "has %d files, past the limit of %d tasks: divide the job", len(found), engine.MaxTasks)
	}
	src := &engine.Source{Parts: len(found)}
	if err := r.describe(ctx, env, found, src); err != nil {
		return nil, err
	}
	var total int64
	for _, file := range found {
		total += file.Size
	}
	size := cmp.Or(r.RangeBytes, max(min(total/int64(channels*rangesPerChannel), maxRange), minRange, 4*total/engine.MaxTasks))
	for part, file := range found {
		ranges := []Range{{To: file.Size}}
		// One channel keeps the rows in order, and in one file for each of the source's.
		if channels > 1 && file.Size > size+size/2 {
			err := withInput(ctx, r.Store, file, func(in *Input) (err error) {
				count := (file.Size + size/2) / size
				ranges, err = r.Decoder.Cut(env, in, file.Size/count+1)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		for _, each := range ranges {
			src.Splits = append(src.Splits, r.split(part, []piece{{file, each}}))
		}
	}
	src.Notes = append(src.Notes, fmt.Sprintf("files: %d, with %d bytes", len(found), total))
	return src, nil
}

func (r Reading) describe(ctx context.Context, env *engine.Env, found []storage.Info, src *engine.Source) error {
	for _, file := range found {
		known := false
		err := withInput(ctx, r.Store, file, func(in *Input) (err error) {
			known, err = r.Decoder.Describe(env, in, src)
			return err
		})
		if known || err != nil {
			return err
		}
	}
	return nil
}

func (r Reading) split(part int, pieces []piece) engine.Split {
	first := pieces[0]
	split := engine.Split{Label: r.Store.Name(first.File.Path), Part: part}
	if first.To-first.From < first.File.Size {
		split.Label += fmt.Sprintf(", bytes %d to %d", first.From, first.To)
	}
	for _, p := range pieces {
		split.Bytes += p.To - p.From
	}
	split.Spec, _ = json.Marshal(pieces) // Plain structs always encode.
	return split
}

// Read reads one of the splits that Plan made.
func (r Reading) Read(ctx context.Context, env *engine.Env, src *engine.Source, split engine.Split, out *engine.Output) error {
	var pieces []piece
	if err := json.Unmarshal(split.Spec, &pieces); err != nil {
		return engine.Permanent(err)
	}
	for _, p := range pieces {
		err := withInput(ctx, r.Store, p.File, func(in *Input) error { return r.Decoder.Decode(env, in, src, p.Range, out) })
		if err != nil {
			return err
		}
	}
	return nil
}

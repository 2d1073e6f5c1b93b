package files

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

const (
	// A range is small enough that a retry is cheap, and large enough to be worth a task.
	minRange         = 16 << 20
	maxRange         = 512 << 20
	rangesPerChannel = 3
	// Finding the cuts may take the planner a scan, which a file up to this size is spared if there is work enough.
	maxUncut = 4 << 30

	// Up to this many files keep a task each, so that a writer can pair them with its tables.
	mostUnpacked = 16
	// fileCost is about what could be read in the time that opening a file takes.
	fileCost = 128 << 10
	// maxPackPaths keeps a split's description small.
	maxPackPaths = 96 << 10
)

// divide cuts up the large files, and packs the small.
func (r Reading) divide(ctx context.Context, env *engine.Env, found []storage.Info, channels int, src *engine.Source) error {
	var total int64
	for _, file := range found {
		total += file.Size
	}
	work := total + fileCost*int64(len(found))
	size := cmp.Or(r.RangeBytes, max(min(work/int64(channels*rangesPerChannel), maxRange), minRange, 4*work/engine.MaxTasks))
	for rest := found; len(rest) > 0; src.Parts++ {
		if len(src.Splits) >= engine.MaxTasks {
			return engine.BadKey("path", "has %d files, which make more than the limit of %d tasks: divide the job", len(found), engine.MaxTasks)
		}
		file, pieces := rest[0], []piece{{rest[0], Range{To: rest[0].Size}}}
		// One channel keeps the rows in order, and in one file for each of the source's.
		oneOfMany := r.RangeBytes == 0 && file.Size <= maxUncut && file.Size < total/int64(channels*rangesPerChannel)
		if channels > 1 && !src.Verbatim && !oneOfMany && file.Size > size+size/2 {
			if err := r.cut(ctx, env, file, size, src); err != nil {
				return err
			}
			rest = rest[1:]
			continue
		}
		if r.Pack && len(found) > mostUnpacked {
			pieces = pack(rest, size)
		}
		src.Splits, rest = append(src.Splits, r.split(src.Parts, pieces)), rest[len(pieces):]
	}
	src.Notes = append(src.Notes, fmt.Sprintf("files: %d, with %d bytes", len(found), total))
	return nil
}

func (r Reading) cut(ctx context.Context, env *engine.Env, file storage.Info, size int64, src *engine.Source) error {
	return withInput(ctx, r.Store, file, func(in *Input) error {
		count := min((file.Size+size/2)/size, engine.MaxTasks)
		ranges, err := r.Decoder.Cut(env, in, file.Size/count+1)
		for _, each := range ranges {
			src.Splits = append(src.Splits, r.split(src.Parts, []piece{{file, each}}))
		}
		return err
	})
}

// pack takes the first file, and those after it that fit.
func pack(found []storage.Info, size int64) (pieces []piece) {
	paths := 0
	for _, file := range found {
		size, paths = size-file.Size-fileCost, paths+len(file.Path)+len(file.Folder)+100
		if len(pieces) > 0 && (size < 0 || paths > maxPackPaths) {
			break
		}
		pieces = append(pieces, piece{file, Range{To: file.Size}})
	}
	return pieces
}

func (r Reading) split(part int, pieces []piece) engine.Split {
	first := pieces[0]
	split := engine.Split{Label: r.Store.Name(first.File.Path), Part: part}
	if _, local := r.Store.(storage.Local); !local {
		split.Host = r.Store.Name("/")
	}
	if len(pieces) > 1 {
		split.Label += fmt.Sprintf(" and %d more", len(pieces)-1)
	} else if first.To-first.From < first.File.Size {
		split.Label += fmt.Sprintf(", bytes %d to %d", first.From, first.To)
	}
	for _, p := range pieces {
		split.Bytes += p.To - p.From
	}
	split.Spec, _ = json.Marshal(pieces) // Plain structs always encode.
	return split
}

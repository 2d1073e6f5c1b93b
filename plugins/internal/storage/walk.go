package storage

import (
	"context"
	"fmt"

	"github.com/dray-sync/dray/engine"
)

// MaxFiles is the most files that one job may read.
const MaxFiles = 1_000_000

// OwnPrefix starts the name of everything that Dray stages. No reader takes those.
const OwnPrefix = ".dray-"

// Walk appends to found the files at or below root, in order. Below root, it
// leaves out the files and folders that keep refuses.
func Walk(ctx context.Context, store Store, root Info, keep func(Info) bool, found []Info) ([]Info, error) {
	if !root.Dir {
		if len(found) >= MaxFiles {
			return nil, engine.Permanent(fmt.Errorf("there are more than %d files, the limit: divide the job", MaxFiles))
		}
		return append(found, root), nil
	}
	entries, err := store.List(ctx, root.Path)
	for _, entry := range entries {
		// Such a folder lists as its parent, whose files would be read twice.
		if entry.Path == root.Path+"/" {
			return nil, engine.Permanent(fmt.Errorf("some keys start with %s/, which no path can name: rename them without the doubled slash", store.Name(entry.Path)))
		}
		if err == nil && keep(entry) {
			found, err = Walk(ctx, store, entry, keep, found)
		}
	}
	if err != nil {
		return nil, err
	}
	return found, ctx.Err()
}

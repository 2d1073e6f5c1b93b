package hdfs

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

var (
	// changeFolder matches the folders in which Hive keeps a transactional table's changes. Their numbers
	// are padded to 7 digits. Longer ones could be dates, unless Hive's suffix follows.
	changeFolder = lazy.Regexp(`/(base|(delete_)?delta_\d{7,})_(\d{7}|\d{7,}_(\d{4}|v\d+))(_v\d+)?/`)
	// changeFile matches a file right within such a folder, whatever its numbers.
	changeFile = lazy.Regexp(`/(base_\d{7,}|(delete_)?delta_\d{7,}_\d{7,})(_\d+)?(_v\d+)?/[^/]+$`)
)

func isTransactional(file string) bool {
	file = filepath.ToSlash(file)
	return changeFile().MatchString(file) || changeFolder().MatchString(file)
}

// checkNotTransactional looks at the folder, or the nearest partition's, for the marks of a transactional table.
// A folder that cannot be listed shows none.
func checkNotTransactional(ctx context.Context, store storage.Store, dir string) error {
	dir = filepath.ToSlash(dir)
	entries, _ := store.List(ctx, dir)
	for len(entries) == 0 && strings.Contains(path.Base(dir), "=") {
		dir = path.Dir(dir)
		entries, _ = store.List(ctx, dir)
	}
	for len(entries) > 0 {
		entries = slices.DeleteFunc(entries, func(entry storage.Info) bool { return !entry.Dir })
		marked := slices.IndexFunc(entries, func(entry storage.Info) bool {
			return changeFolder().MatchString("/" + entry.Base + "/")
		})
		if marked >= 0 {
			return engine.BadKey("path",
				"belongs to a transactional (ACID) table, as %s shows, and Hive ignores plain "+
					"files there: write to an external table, and load this one from it with INSERT ... SELECT",
				store.Name(entries[marked].Path))
		}
		partition := slices.IndexFunc(entries, func(entry storage.Info) bool {
			return strings.Contains(entry.Base, "=")
		})
		if partition < 0 {
			break
		}
		entries, _ = store.List(ctx, entries[partition].Path)
	}
	return nil
}

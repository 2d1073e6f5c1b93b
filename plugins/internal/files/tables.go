package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// Listing has the key by which a file reader takes folders for tables.
type Listing struct {
	Tables *engine.Tables `json:"tables" help:"Reads each folder in path as a table, in a run of its own. If path has ${table}, the folders are those in its place."`
}

// Listed is part of an [engine.Lister].
func (l *Listing) Listed() *engine.Tables { return l.Tables }

// TableFolders lists the folders that stand for tables in a path, with slashes.
func TableFolders(ctx context.Context, store storage.Store, pattern string) (names []string, _ error) {
	steps := strings.Split(pattern, "/")
	prefix, suffix := "", ""
	if at := slices.IndexFunc(steps, func(step string) bool { return strings.Contains(step, engine.SampleTable) }); at >= 0 {
		prefix, suffix, _ = strings.Cut(steps[at], engine.SampleTable)
		pattern = strings.Join(steps[:at], "/") + "/"
	}
	entries, err := store.List(ctx, path.Clean(pattern))
	for _, entry := range entries {
		name, starts := strings.CutPrefix(entry.Base, prefix)
		name, ends := strings.CutSuffix(name, suffix)
		if starts && ends && name != "" && (entry.Dir || suffix != "") && !strings.ContainsAny(entry.Base[:1], "._") {
			names = append(names, name)
		}
	}
	if err != nil {
		return nil, storage.Lasting(fmt.Errorf("list the tables in %s: %w", store.Name(pattern), err))
	}
	return names, nil
}

// ChooseFolder gives the paths of one table.
func ChooseFolder(paths []string, table string, named bool) []string {
	for i := 0; i < len(paths) && !named; i++ {
		paths[i] = strings.TrimSuffix(paths[i], "/") + "/" + table
	}
	return paths
}

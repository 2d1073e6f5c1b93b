package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/orc"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

const (
	wildcards = "*?[{"
	// maxAlternatives bounds what the braces of one path stand for.
	maxAlternatives = 10_000
)

var innerBraces = lazy.Regexp(`\{([^{}]*)\}`)

// isHidden is Hadoop's rule, which Spark eases for partitions.
func isHidden(entry storage.Info) bool {
	return strings.HasPrefix(entry.Base, ".") || strings.HasSuffix(entry.Base, "._COPYING_") ||
		strings.HasPrefix(entry.Base, "_") && (!entry.Dir || !strings.Contains(entry.Base, "="))
}

// find lists the files that a path or a glob names, and the folder that the glob starts in.
// Only a path that is itself missing gives fs.ErrNotExist.
func find(ctx context.Context, store storage.Store, pattern string) (found []storage.Info, root string, err error) {
	literal, err := store.Stat(ctx, pattern)
	matches, root := []storage.Info{literal}, pattern
	switch wild := strings.IndexAny(pattern, wildcards); {
	case err != nil && wild >= 0:
		root = path.Dir(pattern[:wild] + "x")
		matches, err = glob(ctx, store, pattern)
	case err != nil:
		return nil, root, err
	case !literal.Dir:
		root = path.Dir(pattern)
	}
	for i := 0; i < len(matches) && err == nil; i++ {
		found, err = storage.Walk(ctx, store, matches[i], func(entry storage.Info) bool { return !isHidden(entry) }, found)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, root, fmt.Errorf("a folder of %s was removed while it was listed: %s", store.Name(pattern), err.Error())
	}
	for _, file := range found {
		if isTransactional(file.Path) {
			return nil, "", engine.Permanent(fmt.Errorf("%s: %w", store.Name(file.Path), orc.ErrTransactional))
		}
	}
	return slices.DeleteFunc(found, func(file storage.Info) bool { return file.Size == 0 }), root, err
}

func glob(ctx context.Context, store storage.Store, pattern string) (matches []storage.Info, err error) {
	patterns, err := expandBraces(pattern)
	for i := 0; i < len(patterns) && err == nil; i++ {
		matches, err = globBelow(ctx, store, "/", strings.Split(strings.TrimPrefix(patterns[i], "/"), "/"), matches)
	}
	return matches, err
}

func expandBraces(pattern string) (plain []string, err error) {
	for pending := []string{pattern}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		at := innerBraces().FindStringSubmatchIndex(next)
		if at == nil {
			plain = append(plain, next)
			continue
		}
		for choice := range strings.SplitSeq(next[at[2]:at[3]], ",") {
			pending = append(pending, next[:at[0]]+choice+next[at[1]:])
		}
		if len(plain)+len(pending) > maxAlternatives {
			return nil, engine.Permanent(fmt.Errorf("its braces stand for more than %d paths: use *", maxAlternatives))
		}
	}
	return plain, nil
}

func globBelow(ctx context.Context, store storage.Store, dir string, steps []string, matches []storage.Info) ([]storage.Info, error) {
	for len(steps) > 0 && !strings.ContainsAny(steps[0], wildcards) {
		dir, steps = store.Join(dir, steps[0]), steps[1:]
	}
	info, err := store.Stat(ctx, dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return matches, nil
	case err != nil:
		return nil, err
	case len(steps) == 0:
		return append(matches, info), nil
	case !info.Dir:
		return matches, nil
	}
	entries, err := store.List(ctx, dir)
	asksForHidden := strings.ContainsAny(steps[0][:1], "._")
	for i := 0; i < len(entries) && err == nil; i++ {
		entry := entries[i]
		matched, badPattern := path.Match(strings.ReplaceAll(steps[0], "[!", "[^"), entry.Base)
		switch {
		case badPattern != nil:
			return nil, engine.Permanent(fmt.Errorf("%q is not a valid glob: close its brackets", steps[0]))
		case !matched || isHidden(entry) && !asksForHidden || strings.HasPrefix(entry.Base, storage.OwnPrefix):
		case len(steps) == 1:
			matches = append(matches, entry)
		case entry.Dir:
			matches, err = globBelow(ctx, store, entry.Path, steps[1:], matches)
		}
	}
	return matches, err
}

// sharedFolder is the deepest folder that holds both.
func sharedFolder(a, b string) string {
	for a != path.Dir(a) && !strings.HasPrefix(b+"/", a+"/") {
		a = path.Dir(a)
	}
	return a
}

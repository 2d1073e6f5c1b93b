package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dray-sync/dray/internal/durable"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/messages"
)

var (
	unsafeInFileName = lazy.Regexp(`^[.-]|[^\pL\pN_.-]`)
	// Windows keeps these for devices.
	deviceName = lazy.Regexp(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// The actions of a [JobChange].
const (
	Created   = "created"
	Updated   = "updated"
	Unchanged = "unchanged"
	Removed   = "removed"
	// Extra is a job without a file, or a file without a job, that stays.
	Extra = "extra"
	// Skipped is a JSON file that is no job.
	Skipped = "skipped"
)

// JobChange is what exporting does to a file, or applying to a job.
type JobChange struct {
	Job      string   `json:"job,omitempty"`
	File     string   `json:"file,omitempty"`
	Action   string   `json:"action"`
	Diff     string   `json:"diff,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

func (s *Service) allJobs(ctx context.Context) (map[string]*StoredJob, error) {
	all := map[string]*StoredJob{}
	_, err := s.Bus.EachChangedJob(ctx, 0, func(record messages.StoredJob) {
		all[record.Name] = &StoredJob{StoredJob: record}
	})
	for _, stored := range all {
		if err == nil {
			stored.text, err = s.Jobs().Text(ctx, stored.Current())
		}
	}
	return all, err
}

// Export writes each stored job to the file that has it already, or else to a new one.
// With prune, it removes the files that it once wrote for jobs that are gone.
func (s *Service) Export(ctx context.Context, dir string, prune bool) (changes []JobChange, problems error) {
	stored, err := s.allJobs(ctx)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, err
	}
	files, _, err := s.readFolder(dir)
	if err != nil {
		return nil, err
	}
	named, err := byName(files)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[strings.ToLower(entry.Name())] = true
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		change := JobChange{Job: name}
		if f := named[name]; f != nil {
			change.File = f.path
		} else {
			change.File = fileNameOf(name, taken)
		}
		change.Action, err = s.exportJob(stored[name], filepath.Join(dir, change.File))
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("job %s is not exported: %w", name, err))
			continue
		}
		changes = append(changes, change)
	}
	for _, f := range files {
		if stored[f.name] != nil {
			continue
		}
		change := JobChange{Job: f.name, File: f.path, Action: Extra}
		if prune && f.headerLines > 0 && f.problem == nil {
			if err := os.Remove(filepath.Join(dir, f.path)); err != nil {
				return changes, errors.Join(problems, err)
			}
			change.Action = Removed
		}
		changes = append(changes, change)
	}
	return changes, problems
}

// fileNameOf gives a name that every system can check out, and takes it.
func fileNameOf(job string, taken map[string]bool) string {
	base := fmt.Sprintf("%.50s", unsafeInFileName().ReplaceAllString(job, "_"))
	if deviceName().MatchString(base) {
		base = "_" + base
	}
	name := base + ".json"
	for seed := job; taken[strings.ToLower(name)]; seed += "+" {
		name = base + "-" + messages.KeyOf(seed)[:8] + ".json"
	}
	taken[strings.ToLower(name)] = true
	return name
}

func (s *Service) exportJob(stored *StoredJob, location string) (action string, _ error) {
	text, err := s.renderStored(stored)
	if err != nil {
		return "", err
	}
	action = Created
	if old, err := os.ReadFile(location); err == nil {
		if withLF(strings.TrimPrefix(string(old), "\ufeff")) == text {
			return Unchanged, nil
		}
		action = Updated
	}
	return action, durable.ReplaceFile(location, 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

package planner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

const (
	keptRevisions = 10
	maxNameBytes  = 200
)

var (
	// ErrNoJob means that no job of that name is stored.
	ErrNoJob = errors.New("there is no stored job")
	// ErrJobExists means that another job is stored under that name.
	ErrJobExists = errors.New("a different job is stored as")
)

func noJob(name string) error { return fmt.Errorf("%w %q: `dray jobs ls` lists them", ErrNoJob, name) }

// Jobs stores jobs and starts their runs. It holds no lease: planners and
// commands all act by compare-and-swap on the job's record.
type Jobs struct {
	Bus *messages.Bus
	// clock is the real one if nil.
	clock func() time.Time
}

func (js Jobs) now() time.Time {
	if js.clock != nil {
		return js.clock()
	}
	return time.Now()
}

// Put stores a job that was loaded as a draft from this submission. Storing the same again changes nothing.
func (js Jobs) Put(ctx context.Context, j *job.Job, s job.Submission, group string, overwrite bool) (messages.StoredJob, error) {
	s.Time, s.Stored = time.Time{}, true
	rules := rulesOf(j)
	if err := js.vet(ctx, j); err != nil {
		return messages.StoredJob{}, err
	}
	old, err := js.Bus.StoredJob(ctx, j.Name)
	digest := digestOf(s, group)
	switch {
	case errors.Is(err, messages.ErrNotFound):
	case err != nil || old.Current().Digest == digest:
		return old, err
	case !overwrite:
		return old, fmt.Errorf("%w %q", ErrJobExists, j.Name)
	}
	// The old subjects stay until the record is written, lest a failure lose their messages.
	if err := js.keepSignals(ctx, j.Name, old.Rules.Subjects, slices.Concat(old.Rules.Subjects, rules.Subjects)); err != nil {
		return old, err
	}
	text, err := messages.PutJobText(ctx, js.Bus, j.Name, s)
	if err != nil {
		return old, err
	}
	var dropped []messages.Revision
	stored, err := js.Bus.ChangeJob(ctx, j.Name, func(stored *messages.StoredJob) (bool, error) {
		next := messages.Revision{Number: 1, Put: js.now(), Digest: digest, Text: text}
		if len(stored.Revisions) > 0 {
			if stored.Current().Digest == digest {
				return false, nil
			} else if !overwrite {
				return false, fmt.Errorf("%w %q", ErrJobExists, j.Name)
			}
			next.Number = stored.Current().Number + 1
		}
		if stored.Rules.Cron != rules.Cron || stored.Rules.Zone != rules.Zone {
			stored.Through = next.Put
		}
		// An operator's disable outlasts a new revision, and the file's own does not.
		if j.Rules.Disabled || stored.Rules.Disabled {
			js.setDisabled(stored, j.Rules.Disabled)
		}
		all := slices.Concat(stored.Revisions, []messages.Revision{next})
		stored.Trouble = ""
		cut := max(len(all)-keptRevisions, 0)
		stored.Name, stored.Group, stored.Rules, stored.Revisions, dropped = j.Name, group, rules, all[cut:], all[:cut]
		return true, nil
	})
	if errors.Is(err, ErrJobExists) || err == nil && stored.Current().Text != text {
		dropped = []messages.Revision{{Text: text}}
	} else if err != nil {
		return stored, err
	}
	js.Bus.PublishJobChange()
	for _, revision := range dropped {
		err = errors.Join(err, js.Bus.DropJobText(ctx, revision.Text))
	}
	return stored, errors.Join(err, js.keepSignals(ctx, j.Name, slices.Concat(old.Rules.Subjects, rules.Subjects), stored.Rules.Subjects))
}

func (js Jobs) keepSignals(ctx context.Context, name string, before, after []string) error {
	set := func(subjects []string) []string { return slices.Compact(slices.Sorted(slices.Values(subjects))) }
	if slices.Equal(set(before), set(after)) {
		return nil
	}
	return js.Bus.KeepSignals(ctx, name, set(after))
}

func rulesOf(j *job.Job) messages.Rules {
	r := j.Rules
	rules := messages.Rules{
		Cron: r.Cron, Zone: r.Zone, Description: r.Description, Disabled: r.Disabled, Misfire: r.Misfire, MaxConcurrent: r.MaxConcurrent, Shards: r.Shards,
		Subjects: r.Subjects, After: r.After, Declared: r.Declared, Times: r.Times, Incremental: j.Incremental,
	}
	for _, w := range j.Watches {
		rules.Files = append(rules.Files, w.Pattern)
	}
	return rules
}

// digestOf leaves out how the file was named on the command line.
func digestOf(s job.Submission, group string) string {
	s.Job.Name = ""
	text, _ := json.Marshal(s) // Plain structs always encode.
	return messages.KeyOf(group + string(text))
}

func (js Jobs) vet(ctx context.Context, j *job.Job) error {
	switch {
	case j.Name == "" || len(j.Name) > maxNameBytes || strings.ContainsFunc(j.Name, unicode.IsControl):
		return engine.Permanent(fmt.Errorf(`a stored job's name must be one line of up to %d bytes: set "name" in the job`, maxNameBytes))
	case j.Settings.DryRun:
		return engine.Permanent(errors.New("the job has setting.dryRun, so it would never move anything: use `dray check`"))
	case j.Rules.Cron != "" && len(j.Rules.Needed) > 0:
		return engine.Permanent(fmt.Errorf("cron gives no value to the variable %s: give it a default, or one with -p", j.Rules.Needed[0]))
	}
	return js.refuseCycle(ctx, []string{j.Name}, j.Rules.After, map[string]bool{})
}

func (js Jobs) refuseCycle(ctx context.Context, chain, after []string, cleared map[string]bool) error {
	for _, name := range after {
		longer := append(slices.Clip(chain), name)
		if name == chain[0] {
			return engine.Permanent(fmt.Errorf("the jobs would start each other for ever: %s; remove one of these triggers", strings.Join(longer, " after ")))
		}
		if cleared[name] {
			continue
		}
		cleared[name] = true
		earlier, err := js.Bus.StoredJob(ctx, name)
		if err == nil {
			err = js.refuseCycle(ctx, longer, earlier.Rules.After, cleared)
		}
		if err != nil && !errors.Is(err, messages.ErrNotFound) {
			return err
		}
	}
	return nil
}

// Get reads a job.
func (js Jobs) Get(ctx context.Context, name string) (messages.StoredJob, error) {
	stored, err := js.Bus.StoredJob(ctx, name)
	if errors.Is(err, messages.ErrNotFound) {
		err = noJob(name)
	}
	return stored, err
}

// Text reads a revision as it was submitted, with its passwords.
func (js Jobs) Text(ctx context.Context, revision messages.Revision) (job.Submission, error) {
	return messages.GetBlob[job.Submission](ctx, js.Bus, revision.Text)
}

// Remove removes a job. Its runs go on, and its watermarks stay.
func (js Jobs) Remove(ctx context.Context, name string) error {
	stored, err := js.Get(ctx, name)
	if err == nil {
		err = js.Bus.RemoveJob(ctx, name)
	}
	if err != nil {
		return err
	}
	return js.keepSignals(ctx, name, stored.Rules.Subjects, nil)
}

// Disable stops a job's cron and holds back its events, or with false lets them go on.
func (js Jobs) Disable(ctx context.Context, name string, disabled bool) error {
	_, err := js.change(ctx, name, func(stored *messages.StoredJob) (bool, error) {
		js.setDisabled(stored, disabled)
		return true, nil
	})
	js.Bus.PublishJobChange()
	return err
}

func (js Jobs) setDisabled(stored *messages.StoredJob, disabled bool) {
	if stored.Disabled && !disabled {
		stored.Through = js.now()
	}
	stored.Disabled = disabled
}

// change is [messages.Bus.ChangeJob], but fails with [ErrNoJob] rather than make a job.
func (js Jobs) change(ctx context.Context, name string, change func(*messages.StoredJob) (bool, error)) (messages.StoredJob, error) {
	return js.Bus.ChangeJob(ctx, name, func(stored *messages.StoredJob) (bool, error) {
		if len(stored.Revisions) == 0 {
			return false, noJob(name)
		}
		return change(stored)
	})
}

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/messages"
)

// Applying says how a folder's jobs are to be stored.
type Applying struct {
	// Here has what a new job takes from this machine, unless its file says otherwise.
	Here job.Submission
	// Prune removes the stored jobs that have no file.
	Prune, DryRun bool
}

// step is a change that has been checked.
type step struct {
	JobChange
	old *StoredJob
	// loaded is nil for a job without a file, and isNew says that it needs a revision.
	loaded   *job.Job
	isNew    bool
	request  Request
	disabled bool
}

// Apply makes the stored jobs those of a folder. It checks all files first, and reports each change once it is made.
func (s *Service) Apply(ctx context.Context, dir string, how Applying, report func(JobChange)) error {
	files, others, err := s.readFolder(dir)
	if err != nil {
		return Refuse(BadJob, err)
	}
	if len(files) == 0 && how.Prune {
		return Refuse(BadJob, fmt.Errorf("%s has no job file, so --prune would remove every job: "+
			"check the folder, or use `dray jobs rm`", dir))
	}
	stored, err := s.allJobs(ctx)
	if err != nil {
		return err
	}
	steps, err := s.stepsFor(ctx, files, stored, how)
	if err != nil {
		return Refuse(BadJob, fmt.Errorf("nothing was changed:\n%w", err))
	}
	for _, name := range others {
		report(JobChange{File: name, Action: Skipped})
	}
	for _, next := range steps {
		if !how.DryRun {
			if err := s.take(ctx, next); err != nil {
				return fmt.Errorf("job %s: %w\napply the folder again to make the remaining changes", next.Job, err)
			}
		}
		report(next.JobChange)
	}
	return nil
}

// stepsFor puts removals first, and each job behind those that it comes after. So no cycle forms on the way.
func (s *Service) stepsFor(
	ctx context.Context, files []*jobFile, stored map[string]*StoredJob, how Applying,
) (steps []*step, _ error) {
	named, problems := byName(files)
	staying, after := map[string]*step{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if named[name] != nil {
			continue
		}
		next := &step{JobChange: JobChange{Job: name, Action: Extra}, old: stored[name]}
		if !how.Prune {
			staying[name], after[name] = next, next.old.Rules.After
			continue
		}
		if err := s.Jobs().CheckRemove(ctx, next.old.StoredJob); err != nil {
			problems = errors.Join(problems, fmt.Errorf("job %s: %w", name, err))
		}
		before, _ := s.renderStored(next.old) // What cannot be shown without its secrets is not shown.
		next.Action, next.Diff = Removed, udiff.Unified("stored/"+name, "/dev/null", before, "")
		steps = append(steps, next)
	}
	for _, f := range files {
		next, err := s.stepFor(ctx, f, stored[f.name], how.Here)
		if err != nil {
			problems = errors.Join(problems, err)
			continue
		}
		staying[f.name], after[f.name] = next, next.loaded.Rules.After
	}
	order, err := inOrder(after)
	for _, name := range order {
		for _, earlier := range after[name] {
			if staying[earlier] == nil {
				staying[name].Warnings = append(staying[name].Warnings,
					fmt.Sprintf("job %s comes after %s, which is not stored", name, earlier))
			}
		}
		steps = append(steps, staying[name])
	}
	return steps, errors.Join(problems, err)
}

func inOrder(after map[string][]string) (order []string, _ error) {
	placed := map[string]bool{}
	var place func(names, chain []string) error
	place = func(names, chain []string) error {
		for _, name := range names {
			if at := slices.Index(chain, name); at >= 0 {
				return fmt.Errorf("the jobs would start each other for ever: %s after %s; remove one of these triggers",
					strings.Join(chain[at:], " after "), name)
			}
			earlier, known := after[name]
			if !known || placed[name] {
				continue
			}
			if err := place(earlier, append(chain, name)); err != nil {
				return err
			}
			placed[name], order = true, append(order, name)
		}
		return nil
	}
	err := place(slices.Sorted(maps.Keys(after)), nil)
	return order, err
}

// requestOf completes a file from the job that it replaces, which may be nil, or else from this machine.
func (s *Service) requestOf(f *jobFile, old *StoredJob, here job.Submission) (r Request, err error) {
	base := inLines(here)
	var original *job.Submission
	if old != nil {
		base = inLines(old.text)
		original = &base
	}
	r.Submission, r.Group = f.Submission, f.group
	r.Dir, r.Zone = cmp.Or(f.Dir, base.Dir), cmp.Or(f.Zone, f.Variables[ZoneVariable], base.Zone)
	if _, err := engine.LoadZone(cmp.Or(r.Zone, "UTC")); err != nil {
		return r, fmt.Errorf("%s: //dray zone: %w", f.Job.Name, err)
	}
	if f.headerLines == 0 {
		r.Variables, r.Defaults = base.Variables, base.Defaults
	}
	if f.headerLines == 0 && old != nil {
		if s.Loader.Identify(base).Group != old.Group {
			r.Group = old.Group
		}
		// The secrets that the file inherits are kept from other addresses as those that it names are.
		if concealed, err := s.Loader.Conceal(base); err == nil {
			r.Variables, r.Defaults = concealed.Variables, concealed.Defaults
		}
	}
	r.Submission, err = s.Loader.Reveal(r.Submission, original)
	return r, err
}

func (s *Service) stepFor(ctx context.Context, f *jobFile, old *StoredJob, here job.Submission) (*step, error) {
	if f.problem != nil {
		return nil, f.problem
	}
	// With a blank line for each of the header, messages count lines as the file does.
	numbered := *f
	numbered.Job.Text = strings.Repeat("\n", f.headerLines) + f.Job.Text
	r, err := s.requestOf(&numbered, old, here)
	if err != nil {
		return nil, err
	}
	if s.Loader.Identify(r.Submission).NameOr(r.Job.Name) != f.name {
		r.Job.Name = f.name + ".json"
	}
	j, err := s.Loader.Load(AsDraft(r.Submission))
	if err != nil {
		return nil, err
	}
	r.Job.Text = r.Job.Text[f.headerLines:]
	if j.Name != f.name {
		return nil, fmt.Errorf(`%s: the job cannot be stored as %q: give it a plain "name"`, f.Job.Name, f.name)
	}
	var record messages.StoredJob
	if old != nil {
		record = old.StoredJob
	}
	if err := s.Jobs().CheckPut(ctx, record, j); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Job.Name, err)
	}
	next := &step{
		JobChange: JobChange{Job: f.name, File: f.path, Action: Created, Warnings: j.Warnings},
		old:       old, loaded: j, isNew: true, request: r, disabled: j.Rules.Disabled,
	}
	if f.enabled != nil {
		next.disabled = !*f.enabled
	} else if f.headerLines == 0 && record.Rules.Disabled == j.Rules.Disabled {
		next.disabled = record.Disabled
	}
	s.compare(next)
	return next, nil
}

// compare fills in what a file changes.
func (s *Service) compare(next *step) {
	r, label, before := next.request, "/dev/null", ""
	group := r.GroupOf(next.loaded)
	if old := next.old; old != nil {
		was := inLines(old.text)
		was.Job.Name = r.Job.Name
		next.isNew = old.Group != group || !reflect.DeepEqual(was, inLines(r.Submission))
		if !next.isNew && next.disabled == old.Disabled {
			next.Action, next.Warnings = Unchanged, nil
			return
		}
		next.Action, label = Updated, "stored/"+next.Job
		before, _ = s.renderStored(old) // What cannot be shown without its secrets is not shown.
	}
	after, err := s.render(next.Job, group, r.Submission, next.disabled, next.loaded.Rules.Disabled)
	if err != nil {
		next.Warnings = append(next.Warnings, "there is no diff: "+err.Error())
		return
	}
	next.Diff = udiff.Unified(label, next.File, before, after)
	if next.Diff == "" {
		next.Warnings = append(next.Warnings, "only a secret of job "+next.Job+" changes")
	}
}

func (s *Service) take(ctx context.Context, next *step) error {
	switch {
	case next.Action == Removed:
		return s.Jobs().Remove(ctx, next.Job)
	case next.isNew:
		replacing := scheduler.Replacing{Disabled: &next.disabled}
		if next.old != nil {
			replacing.Revision = next.old.Current().Number
		}
		_, err := s.put(ctx, next.loaded, next.request, replacing)
		return err
	case next.Action == Updated:
		return s.Jobs().Disable(ctx, next.Job, next.disabled)
	}
	return nil
}

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/messages"
)

const firingsShown = 5

// ErrOtherName means that a job file does not have the name under which it was to be stored.
var ErrOtherName = errors.New("make them agree")

// Jobs lists, enables, clears and removes the stored jobs. Store and Trigger add what needs a job to be loaded.
func (s *Service) Jobs() scheduler.Jobs { return scheduler.Jobs{Bus: s.Bus} }

// StoredJob is a job's record, with the text of its current revision.
type StoredJob struct {
	messages.StoredJob
	text job.Submission
}

// Job reads a stored job.
func (s *Service) Job(ctx context.Context, name string) (*StoredJob, error) {
	record, err := s.Jobs().Get(ctx, name)
	if err != nil {
		return nil, err
	}
	text, err := s.Jobs().Text(ctx, record.Current())
	return &StoredJob{record, text}, err
}

// JobDetail is all that may be shown of a stored job.
type JobDetail struct {
	scheduler.Listing
	Firings []time.Time `json:"firings,omitempty"`
	// Text is empty if the file is JSON only once its variables are filled in.
	Text string `json:"text"`
	// Given has the variables that were stored with it, but for the secret ones.
	Given    map[string]string `json:"given,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// Revisions are those that are kept, the latest first.
	Revisions []KeptRevision `json:"revisions,omitempty"`
}

// Describe shows a stored job with placeholders for its secrets.
func (s *Service) Describe(ctx context.Context, stored *StoredJob) (d JobDetail, err error) {
	d.Text, err = s.Loader.Mask(stored.text.Job)
	if err != nil {
		d.Warnings = []string{
			"the file is JSON only once its variables are filled in, so it cannot be shown without its secrets"}
	}
	if j, err := s.Loader.Load(AsDraft(stored.text)); err == nil {
		d.Given, d.Warnings = s.shownVariables(j, stored.text), append(d.Warnings, s.warningsOf(ctx, j)...)
	}
	for _, kept := range slices.Backward(stored.Revisions) {
		d.Revisions = append(d.Revisions, KeptRevision{kept.Number, kept.Put})
	}
	d.Firings = s.Jobs().NextFirings(stored.StoredJob, firingsShown)
	d.Listing, err = s.Jobs().Describe(ctx, stored.StoredJob)
	return d, err
}

func (s *Service) warningsOf(ctx context.Context, j *job.Job) []string {
	warnings := slices.Clone(j.Warnings)
	for _, name := range j.Rules.After {
		if _, err := s.Jobs().Get(ctx, name); errors.Is(err, scheduler.ErrNoJob) {
			warnings = append(warnings, fmt.Sprintf("job %s comes after %s, which is not stored yet", j.Name, name))
		}
	}
	return warnings
}

// AsDraft has a job loaded as a stored one, with samples for the values that only an event gives.
func AsDraft(s job.Submission) job.Submission {
	s.Stored, s.Draft = true, true
	return s
}

// Store stores a job, and returns its warnings. Unless name is empty, the job must have that name.
func (s *Service) Store(
	ctx context.Context, r Request, name string, replacing scheduler.Replacing,
) (*StoredJob, []string, error) {
	if s.isExported(r.Submission) {
		return nil, nil, Refuse(BadJob, fmt.Errorf("%s comes from `dray jobs export`: store it with "+
			"`dray jobs apply` on its folder, or remove its //dray lines and type its secrets", r.Job.Name))
	}
	text := AsDraft(r.Submission)
	j, err := s.Loader.Load(text)
	if err == nil && name != "" && j.Name != name {
		err = fmt.Errorf("the file names the job %q, and the URL %q: %w", j.Name, name, ErrOtherName)
	}
	if err != nil {
		return nil, nil, Refuse(BadJob, err)
	}
	record, err := s.put(ctx, j, r, replacing)
	if errors.Is(err, messages.ErrDiskFull) {
		return nil, nil, err
	}
	return &StoredJob{record, text}, s.warningsOf(ctx, j), err
}

func (s *Service) put(
	ctx context.Context, j *job.Job, r Request, replacing scheduler.Replacing,
) (record messages.StoredJob, err error) {
	err = s.Bus.Admit(ctx, func(ctx context.Context) (err error) {
		record, err = s.Jobs().Put(ctx, j, r.Submission, r.GroupOf(j), replacing)
		return err
	})
	return record, err
}

// KeepVariables adds to a request the variables of the job that it replaces, but for those that are to be dropped.
func (s *Service) KeepVariables(ctx context.Context, r Request, dropped []string) (Request, error) {
	old, err := s.Job(ctx, s.Loader.Identify(r.Submission).NameOr(r.Job.Name))
	if errors.Is(err, scheduler.ErrNoJob) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	variables := map[string]string{}
	maps.Copy(variables, old.text.Variables)
	for _, name := range dropped {
		delete(variables, name)
	}
	maps.Copy(variables, r.Variables)
	r.Variables, r.Zone = variables, cmp.Or(variables[ZoneVariable], r.Zone)
	return r, nil
}

// Revision gives the request that stores one of a job's kept revisions again.
func (s *Service) Revision(ctx context.Context, name, revision string) (Request, error) {
	stored, err := s.Jobs().Get(ctx, name)
	if err != nil {
		return Request{}, err
	}
	var kept []string
	for _, old := range stored.Revisions {
		kept = append(kept, strconv.Itoa(old.Number))
	}
	at := slices.Index(kept, revision)
	if at < 0 {
		return Request{}, Refuse(NotFound, fmt.Errorf("job %s has the revisions %s", name, strings.Join(kept, ", ")))
	}
	text, err := s.Jobs().Text(ctx, stored.Revisions[at])
	return Request{Submission: text, Group: stored.Group}, err
}

// Edited gives an edited copy of a stored job the secrets, variables and surroundings of its original.
func (s *Service) Edited(original *StoredJob, edit Request) (r Request, err error) {
	r = edit
	// A group that was given apart from the file stays.
	if old, err := s.Loader.Load(AsDraft(original.text)); err != nil || old.Settings.Group != original.Group {
		r.Group = cmp.Or(r.Group, original.Group)
	}
	r.Submission = original.text
	r.Stored, r.Variables = false, map[string]string{}
	maps.Copy(r.Variables, original.text.Variables)
	maps.Copy(r.Variables, edit.Variables)
	r.Job, err = s.Loader.Unmask(edit.Job, &original.text.Job)
	return r, Refuse(BadJob, err)
}

// Trigger queues a firing for each of the times, and passes on the ids of its runs.
// If the job cannot be loaded with the firing's variables, its hooks on failure are called instead.
func (s *Service) Trigger(
	ctx context.Context, stored *StoredJob, f messages.Firing, times []time.Time, queued func(time.Time, []string),
) error {
	r := Request{Submission: scheduler.Submission(stored.text, f), Group: stored.Group, Cause: f.Cause}
	if _, err := s.Loader.Load(r.Submission); err != nil {
		return s.Reject(ctx, r, err)
	}
	for _, f.Cause.Time = range times {
		err := s.Bus.Admit(ctx, func(ctx context.Context) error {
			runs, err := s.Jobs().Fire(ctx, stored.Name, f)
			queued(f.Cause.Time, runs)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

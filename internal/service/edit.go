package service

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/dray-sync/dray/internal/scheduler"
)

// Editable is what an editor needs of a stored job. It holds no secret.
type Editable struct {
	// Text is empty if the file is JSON only once its variables are filled in.
	Text     string `json:"text"`
	Revision int    `json:"revision"`
	// Given has the variables that may be shown, and Hidden names the others.
	Given  map[string]string `json:"given"`
	Hidden []string          `json:"hidden,omitempty"`
	// Followers are the jobs that run after it.
	Followers   []string `json:"followers,omitempty"`
	Incremental bool     `json:"incremental,omitempty"`
	Stream      bool     `json:"stream,omitempty"`
}

// Editable shows a stored job to one who is to edit it.
func (s *Service) Editable(ctx context.Context, index *scheduler.Index, name string) (Editable, error) {
	stored, err := s.Job(ctx, name)
	if err != nil {
		return Editable{}, err
	}
	e := Editable{
		Revision: stored.Current().Number, Given: map[string]string{},
		Incremental: stored.Rules.Incremental, Stream: stored.Rules.LogSource != "",
	}
	e.Text, _ = s.Loader.Mask(stored.text.Job) // It is empty if that fails.
	if j, err := s.Loader.Load(AsDraft(stored.text)); err == nil {
		e.Given = s.shownVariables(j, stored.text)
	}
	for _, variable := range slices.Sorted(maps.Keys(stored.text.Variables)) {
		if stored.text.Variables[variable] == "" {
			e.Given[variable] = ""
		} else if e.Given[variable] == "" {
			e.Hidden = append(e.Hidden, variable)
		}
	}
	later, err := s.Followers(ctx, index, name)
	e.Followers = later.Followers
	return e, err
}

// AtRevision gives a stored job the text of an earlier revision, whose secrets an edit of that one stands for.
func (s *Service) AtRevision(ctx context.Context, stored *StoredJob, revision int) (*StoredJob, error) {
	if revision == stored.Current().Number {
		return stored, nil
	}
	earlier, err := s.Revision(ctx, stored.Name, strconv.Itoa(revision))
	return &StoredJob{stored.StoredJob, earlier.Submission}, err
}

package console

import (
	"context"
	"io"
	"math"
	"net/http"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/internal/service"
)

func (c *console) showEditable(ctx context.Context, r *http.Request) (service.Editable, error) {
	return c.Service.Editable(ctx, c.jobs, r.PathValue("name"))
}

func (c *console) putJob(ctx context.Context, r *http.Request) (none service.JobDetail, _ error) {
	revision, err := number(r, "revision", 0, 1, math.MaxInt32)
	if err != nil {
		return none, err
	}
	store := c.storeJob
	if r.URL.Query().Get("rename") == "true" {
		store = c.renameJob
	}
	stored, err := store(ctx, r, revision)
	if err != nil {
		return none, err
	}
	return c.Service.Describe(ctx, stored)
}

func (c *console) storeJob(ctx context.Context, r *http.Request, revision int) (*service.StoredJob, error) {
	query := r.URL.Query()
	name, from := r.PathValue("name"), query.Get("from")
	replacing := scheduler.Replacing{Any: query.Get("overwrite") == "true", Revision: revision}
	if query.Get("disabled") == "true" {
		replacing.Disabled = new(true)
	}
	// One read serves for the revision and for the secrets, whose placeholders are that revision's.
	original, err := c.Service.Job(ctx, name)
	if err == nil && revision > 0 {
		err = replacing.Check(original.StoredJob)
	}
	if err != nil && service.KindOf(err) != service.NotFound {
		return nil, err
	}
	if from == name && original != nil {
		from = ""
	}
	request, err := c.requestOf(ctx, r, from, original)
	if err != nil {
		return nil, err
	}
	stored, _, err := c.Service.Store(ctx, request, name, replacing)
	return stored, err
}

func (c *console) renameJob(ctx context.Context, r *http.Request, revision int) (*service.StoredJob, error) {
	from := r.URL.Query().Get("from")
	if from == "" {
		return nil, badParameter("from", "must name the job that is renamed")
	}
	request, err := c.requestOf(ctx, r, from, nil)
	if err != nil {
		return nil, err
	}
	return c.Service.Rename(ctx, request, from, revision, r.PathValue("name"))
}

type hiddenSecrets struct {
	Text string `json:"text"`
	// Secrets are what the new placeholders stand for, in the order of their numbers.
	Secrets   []string       `json:"secrets"`
	Variables []job.Variable `json:"variables"`
}

// hide gives back only what it was sent. It stores nothing.
func (c *console) hide(_ context.Context, r *http.Request) (hidden hiddenSecrets, _ error) {
	first, err := number(r, "first", 1, 1, math.MaxInt32)
	if err != nil {
		return hidden, err
	}
	variables, err := variablesOf(r)
	if err != nil {
		return hidden, err
	}
	file, err := fileOf(r)
	if err != nil {
		return hidden, err
	}
	hidden.Variables = c.Loader.Variables(job.Submission{Job: file, Variables: variables})
	hidden.Text, hidden.Secrets, err = c.Loader.Hide(file, first)
	return hidden, badJob(err)
}

type givenVariables struct {
	Variables map[string]string `json:"variables"`
}

func (*console) readVariables(_ context.Context, r *http.Request) (givenVariables, error) {
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return givenVariables{}, unreadable(err)
	}
	variables, err := service.ReadVariables(string(text))
	return givenVariables{variables}, err
}

package console

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

// unreadable is the problem of a body that did not arrive whole.
func unreadable(err error) error {
	if errors.As(err, new(*http.MaxBytesError)) {
		return failf(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB, the limit for a job file", maxBodyBytes>>20)
	}
	return badJob(err)
}

func fileOf(r *http.Request) (job.File, error) {
	file, err := job.ReadFile(cmp.Or(r.PathValue("name"), r.URL.Query().Get("name"), "job")+".json", r.Body)
	return file, unreadable(err)
}

// requestOf reads a job file. It may be an edited copy of the stored job that from names, or else of original.
func (c *console) requestOf(
	ctx context.Context, r *http.Request, from string, original *service.StoredJob,
) (request service.Request, err error) {
	if from != "" {
		original, err = c.Service.Job(ctx, from)
	}
	variables, variablesErr := variablesOf(r)
	file, fileErr := fileOf(r)
	if err := cmp.Or(err, variablesErr, fileErr); err != nil {
		return request, err
	}
	request.Job, request.Variables, request.Group = file, variables, r.URL.Query().Get("group")
	if err := job.CheckGroup(cmp.Or(request.Group, "default")); err != nil {
		return request, badParameter("group", "is not valid: "+err.Error())
	}
	if original != nil {
		return c.edited(ctx, r, original, request)
	}
	file, err = c.Loader.Unmask(file, nil)
	if err == nil {
		request.Submission, err = c.Submission(ctx, file, variables)
	}
	return request, badJob(err)
}

// edited gives a request what it takes from the revision that was edited, but for the variables that are dropped.
func (c *console) edited(
	ctx context.Context, r *http.Request, original *service.StoredJob, edit service.Request,
) (service.Request, error) {
	base, err := number(r, "base", original.Current().Number, 1, math.MaxInt32)
	if err == nil {
		original, err = c.Service.AtRevision(ctx, original, base)
	}
	if err != nil {
		return edit, err
	}
	request, err := c.Service.Edited(original, edit)
	if err != nil {
		return request, err
	}
	dropped := r.URL.Query()["drop"]
	for _, name := range dropped {
		if _, isGiven := edit.Variables[name]; !isGiven {
			delete(request.Variables, name)
		}
	}
	if _, isGiven := edit.Variables[service.ZoneVariable]; isGiven || slices.Contains(dropped, service.ZoneVariable) {
		fresh, err := c.Submission(ctx, request.Job, edit.Variables)
		request.Zone = fresh.Zone
		return request, badJob(err)
	}
	return request, nil
}

func causeOf(r *http.Request, kind messages.CauseKind) messages.Cause {
	return messages.Cause{Kind: kind, Detail: "HTTP from " + r.RemoteAddr}
}

func (c *console) submit(ctx context.Context, r *http.Request) (service.RunDetail, error) {
	request, err := c.requestOf(ctx, r, r.URL.Query().Get("from"), nil)
	if err != nil {
		return service.RunDetail{}, err
	}
	request.Cause, request.Key = causeOf(r, messages.BySubmit), r.Header.Get("Idempotency-Key")
	request.InTurn = r.URL.Query().Get("from") != ""
	if r.URL.Query().Get("inTurn") == "true" {
		request.InTurn, request.EditOf = true, r.URL.Query().Get("from")
	}
	run, err := c.Service.Submit(ctx, request)
	return c.Service.Detail(run), err
}

func (c *console) check(ctx context.Context, r *http.Request) (Checked, error) {
	request, err := c.requestOf(ctx, r, r.URL.Query().Get("from"), nil)
	if err != nil {
		return Checked{}, err
	}
	if r.URL.Query().Get("stored") == "true" {
		request.Submission = service.AsDraft(request.Submission)
	}
	checked, err := c.Check(ctx, request.Submission)
	return checked, badJob(err)
}

type jobText struct {
	Text string `json:"text"`
}

func (c *console) tidy(_ context.Context, r *http.Request) (jobText, error) {
	file, err := fileOf(r)
	if err != nil {
		return jobText{}, err
	}
	text, err := file.Tidy()
	return jobText{text}, badJob(err)
}

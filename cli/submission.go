package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

const jobFetchTimeout = 30 * time.Second

// jobFlags are the flags of every command that reads a job file.
type jobFlags struct {
	params, jvm []string
	group       string
}

func (f *jobFlags) register(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringArrayVarP(&f.params, "params", "p", nil, `values for the job's ${variables}, as "-Dname=value ..."`)
	cmd.Flags().StringArrayVarP(&f.jvm, "jvm", "j", nil, "datax.py's JVM options; only -Dname=value has an effect")
	return cmd
}

// registerWithGroup is for the commands that run or store the job.
func (f *jobFlags) registerWithGroup(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.group, "group", "", "the group of executors to run on, instead of the job's")
	return f.register(cmd)
}

// variables reads those of -j and -p.
func (f *jobFlags) variables() (map[string]string, error) {
	variables := map[string]string{}
	for _, text := range append(f.jvm, f.params...) {
		if err := service.ReadParams(text, variables); err != nil {
			return nil, err
		}
	}
	return variables, nil
}

// readRequest reads a job, with all that it takes from the flags and from this machine.
func (a *app) readRequest(cmd *cobra.Command, f *jobFlags, location string) (service.Request, error) {
	r, variables, err := f.request()
	if err != nil {
		return r, err
	}
	file, err := readJob(cmd.Context(), location)
	if errors.Is(err, fs.ErrNotExist) {
		return r, fmt.Errorf("there is no job file %s%s", location, commandHint(cmd, []string{location}))
	} else if err == nil {
		r.Submission, err = a.submissionOf(cmd.Context(), file, variables)
	}
	return r, err
}

// requestOf is readRequest for a job whose text is at hand.
func (a *app) requestOf(ctx context.Context, f *jobFlags, file job.File) (service.Request, error) {
	r, variables, err := f.request()
	if err == nil {
		r.Submission, err = a.submissionOf(ctx, file, variables)
	}
	return r, err
}

// request has what the flags alone say.
func (f *jobFlags) request() (r service.Request, variables map[string]string, err error) {
	r.Group, r.Cause = f.group, causeHere(messages.ByRun)
	if err := job.CheckGroup(cmp.Or(f.group, "default")); err != nil {
		return r, nil, exitError{exitBadFlag, fmt.Errorf("--group: %w", err)}
	}
	if variables, err = f.variables(); err != nil {
		return r, nil, exitError{exitBadFlag, err}
	}
	return r, variables, nil
}

// loadJob reads and validates a job that this command is to run and follow.
func (a *app) loadJob(cmd *cobra.Command, f *jobFlags, location string) (j *job.Job, r service.Request, err error) {
	r, err = a.readRequest(cmd, f, location)
	if err == nil {
		j, err = a.service(nil).Load(r)
	}
	return j, r, err
}

// submissionOf adds to a job what it takes from this machine.
func (a *app) submissionOf(ctx context.Context, file job.File, variables map[string]string) (s job.Submission, err error) {
	s.Job, s.Variables = file, variables
	// On a fleet too, Hadoop's user is the submitter's choice.
	if user := os.Getenv("HADOOP_USER_NAME"); user != "" {
		s.Variables["HADOOP_USER_NAME"] = cmp.Or(s.Variables["HADOOP_USER_NAME"], user)
	}
	if a.settings.Defaults != "" {
		defaults, err := readJob(ctx, a.settings.Defaults)
		if err != nil {
			return s, fmt.Errorf("DRAY_DEFAULTS: %w", err)
		}
		s.Defaults = &defaults
	}
	if s.Dir, err = os.Getwd(); err != nil {
		return s, err
	}
	s.Zone = cmp.Or(s.Variables[service.ZoneVariable], localZone())
	if _, err := engine.LoadZone(s.Zone); err != nil {
		return s, exitError{exitBadFlag, fmt.Errorf("-Duser.timezone: %w", err)}
	}
	return s, nil
}

func readJob(ctx context.Context, location string) (job.File, error) {
	address, err := url.Parse(location)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		file, err := os.Open(location)
		if err != nil {
			return job.File{}, err
		}
		defer file.Close()
		return job.ReadFile(location, file)
	}
	// The name is shown and stored, so it leaves out credentials and the query.
	name := job.WithoutTokens(address.Scheme + "://" + address.Host + address.Path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, http.NoBody)
	if err != nil {
		return job.File{}, err
	}
	reply, err := (&http.Client{Timeout: jobFetchTimeout}).Do(request)
	if err != nil {
		return job.File{}, fmt.Errorf("fetch %s: %w", name, errors.Unwrap(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return job.File{}, fmt.Errorf("fetch %s: the server answered %s", name, reply.Status)
	}
	return job.ReadFile(name, reply.Body)
}

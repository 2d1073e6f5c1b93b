package console

import (
	"context"
	"net/http"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

type executorList struct {
	Executors []messages.ProbeReply       `json:"executors"`
	Backlogs  map[string]messages.Backlog `json:"backlogs"`
}

func (c *console) listExecutors(ctx context.Context, _ *http.Request) (executorList, error) {
	return fleetOf(ctx, c.Bus)
}

func fleetOf(ctx context.Context, bus *messages.Bus) (executorList, error) {
	executors, err := bus.Executors(ctx)
	if err != nil {
		return executorList{}, err
	}
	backlogs, err := bus.Backlogs(ctx)
	return executorList{append([]messages.ProbeReply{}, executors...), backlogs}, err
}

type pluginEntry struct {
	Name    string    `json:"name"`
	Summary string    `json:"summary"`
	Keys    []job.Key `json:"keys"`
}

type pluginList struct {
	Readers      []pluginEntry `json:"readers"`
	Writers      []pluginEntry `json:"writers"`
	Transformers []pluginEntry `json:"transformers"`
	Hooks        []pluginEntry `json:"hooks"`
	// Job has the keys outside the plugins' parameters.
	Job []job.Key `json:"job"`
}

func (c *console) listPlugins(context.Context, *http.Request) (pluginList, error) {
	p := c.Loader.Plugins
	return pluginList{entriesOf(p.Readers), entriesOf(p.Writers), entriesOf(p.Transformers), entriesOf(p.Hooks), job.Keys()}, nil
}

func entriesOf[T any](plugins []engine.Plugin[T]) []pluginEntry {
	entries := []pluginEntry{}
	for _, plugin := range plugins {
		entries = append(entries, pluginEntry{plugin.Name, plugin.Summary, job.PluginKeys(plugin)})
	}
	return entries
}

type access struct {
	MayWrite bool `json:"mayWrite"`
}

func (c *console) access(_ context.Context, r *http.Request) (access, error) {
	return access{bears(r, c.Token)}, nil
}

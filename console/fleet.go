package console

import (
	"context"
	"net/http"

	"github.com/dray-sync/dray/internal/service"
	"github.com/dray-sync/dray/messages"
)

type executorList struct {
	// Executors has those that answer. The groups also have the missing ones.
	Executors []messages.ProbeReply       `json:"executors"`
	Backlogs  map[string]messages.Backlog `json:"backlogs"`
	Groups    []service.Group             `json:"groups"`
}

func (c *console) lists() service.Lists { return c.Service.ListsOn(c.index, c.jobs) }

func (c *console) listExecutors(ctx context.Context, _ *http.Request) (executorList, error) {
	fleet, err := c.lists().Fleet(ctx)
	list := executorList{[]messages.ProbeReply{}, fleet.Backlogs, fleet.Groups}
	for _, e := range fleet.Executors {
		if e.Answers() {
			list.Executors = append(list.Executors, e.ProbeReply)
		}
	}
	return list, err
}

func (c *console) showOverview(ctx context.Context, _ *http.Request) (service.Overview, error) {
	return c.lists().Overview(ctx)
}

package console

import (
	"context"
	"net/http"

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

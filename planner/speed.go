package planner

import (
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// speedBurst lets a run make up for the gaps between its tasks.
const speedBurst = time.Second

// shareSpeed books every batch of the run against its one limit, until stop.
func (d *dispatcher) shareSpeed() (stop func(), err error) {
	pace := &engine.Pace{Rate: d.job.Settings.Speed(), Burst: speedBurst}
	if pace.Rate == (engine.Rate{}) {
		return func() {}, nil
	}
	return d.bus.OnSpend(d.record.ID, func(s messages.Spend) time.Duration { return pace.Take(s.Rows, s.Bytes) })
}

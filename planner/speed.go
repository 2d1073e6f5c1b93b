package planner

import (
	"cmp"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// speedBurst lets a run make up for the gaps between its tasks.
const speedBurst = time.Second

// shareSpeed books every batch of the run against its one limit, until stop.
func (d *dispatcher) shareSpeed() (stop func(), err error) {
	if d.job.Settings.Speed() == (engine.Rate{}) {
		return func() {}, nil
	}
	limit := cmp.Or(d.share, d.newShare())
	return d.bus.OnSpend(d.record.ID, func(s messages.Spend) time.Duration { return limit.spend(s.Rows, s.Bytes) })
}

func (r *run) newShare() *share {
	return &share{channels: r.job.Settings.Channels, held: map[*dispatcher]int{}, pace: engine.Pace{Rate: r.job.Settings.Speed(), Burst: speedBurst}}
}

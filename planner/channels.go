package planner

import (
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner/internal/tuning"
)

// tuner feeds a run's progress to what chooses its number of channels.
type tuner struct {
	*tuning.Tuner
	ceiling int
	// ticks is nil if the run keeps to its ceiling.
	ticks <-chan time.Time
	// first and last are how the run stood when this planner began to look, and when it last did.
	first, last headway
}

type headway struct {
	at       time.Time
	rows     int64
	waits    messages.Waits
	progress float64
}

// newTuner leaves alone the tables of a larger job, which share their channels, and all targets but SQL databases.
func (d *dispatcher) newTuner() *tuner {
	if !isSQLDatabase(d.job.Writer) || d.share != nil || d.job.Settings.FixedChannels || d.channels < 2 {
		return &tuner{}
	}
	return &tuner{Tuner: tuning.New(d.channels), ceiling: d.channels, ticks: time.Tick(tuning.Every)}
}

// isSQLDatabase goes by a trait that, of the built-in writers, only those of SQL databases have.
func isSQLDatabase(writer engine.Writer) bool {
	_, repairs := writer.(engine.Repairer)
	return repairs
}

func (t *tuner) tune(d *dispatcher) {
	d.tally()
	status := d.record.Status
	now := headway{at: time.Now(), rows: status.Counts.Read, waits: status.Waits, progress: status.Progress}
	last := t.last
	t.last = now
	if last.at.IsZero() {
		t.first = now
		return
	}
	sample := tuning.Sample{
		Rate:     float64(now.rows-last.rows) / now.at.Sub(last.at).Seconds(),
		InFlight: len(d.inFlight), Unstarted: len(d.fresh),
		TargetBound: now.waits.ForWriter > now.waits.ForReader,
	}
	if gained := now.progress - t.first.progress; gained > 0 {
		sample.Left = time.Duration(float64(now.at.Sub(t.first.at)) * min((1-now.progress)/gained, 1000))
	}
	chosen := t.Chosen()
	t.Observe(sample)
	if t.Chosen() != chosen {
		d.log.Info("channels chosen by throughput", "channels", t.Chosen(), "ceiling", t.ceiling)
	} else if t.Allowed() != d.channels {
		d.log.Debug("channels tried", "channels", t.Allowed(), "rowsPerSecond", int64(sample.Rate))
	}
	d.channels = t.Allowed()
}

package executor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/dray-sync/dray/messages"
)

type metrics struct{ read, bytes, written, dirty prometheus.Counter }

func (e *Executor) newMetrics() metrics {
	factory := promauto.With(e.config.Metrics)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	factory.NewGauge(prometheus.GaugeOpts{Name: "dray_executor_channels", Help: "This executor's channels."}).Set(float64(e.config.Channels))
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "dray_executor_busy_channels", Help: "This executor's tasks in flight."},
		func() float64 { return float64(e.tasks.Load()) })
	return metrics{
		read:    counter("dray_rows_read_total", "Rows read by all attempts, as they go."),
		bytes:   counter("dray_bytes_read_total", "Bytes read by all attempts, as they go."),
		written: counter("dray_rows_written_total", "Rows written by the tasks that succeeded."),
		dirty:   counter("dray_rows_dirty_total", "Dirty rows met by all attempts."),
	}
}

// advance counts what is new since seen.
func (m metrics) advance(seen *messages.Counts, now messages.Counts) {
	for _, c := range []struct {
		counter prometheus.Counter
		seen    *int64
		now     int64
	}{{m.read, &seen.Read, now.Read}, {m.bytes, &seen.Bytes, now.Bytes}, {m.dirty, &seen.Dirty, now.Dirty}} {
		if c.now > *c.seen {
			c.counter.Add(float64(c.now - *c.seen))
			*c.seen = c.now
		}
	}
}

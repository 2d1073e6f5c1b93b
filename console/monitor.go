package console

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dray-sync/dray/internal/scheduler"
	"github.com/dray-sync/dray/messages"
)

const (
	probePatience = 5 * time.Second
	maxScrapes    = 4
)

// Monitor serves /healthz, /readyz and /metrics to all, and leaves other paths to next.
func Monitor(bus *messages.Bus, metrics prometheus.Gatherer, next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := bus.OwnRoom(); err != nil {
			refuse(w, err)
			return
		}
		fmt.Fprintln(w, `"ok"`)
	})
	mux.Handle("GET /readyz", answerWithin(probePatience, http.StatusOK, func(ctx context.Context, _ *http.Request) (string, error) {
		return "ok", bus.Admit(ctx, bus.Ready)
	}).handler)
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return mux
}

// FleetMetrics reads from NATS what no one process knows. Its labels are groups and stored jobs, never runs.
func FleetMetrics(bus *messages.Bus) prometheus.Collector {
	return fleetMetrics{bus, scheduler.Jobs{Bus: bus}.NewIndex()}
}

type fleetMetrics struct {
	bus  *messages.Bus
	jobs *scheduler.Index
}

// Describe is empty, so that registering reads nothing.
func (fleetMetrics) Describe(chan<- *prometheus.Desc) {}

func (m fleetMetrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, labels prometheus.Labels, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probePatience)
	defer cancel()
	read := 1.0
	if m.collectGroups(ctx, gauge) != nil || m.collectJobs(ctx, gauge) != nil || m.collectStreams(ctx, gauge) != nil {
		read = 0
	}
	gauge("dray_fleet_up", "Whether the fleet's state could be read from NATS.", nil, read)
}

type gaugeFunc func(name, help string, labels prometheus.Labels, value float64)

func (m fleetMetrics) collectGroups(ctx context.Context, gauge gaugeFunc) error {
	executors, err := m.bus.Executors(ctx)
	if err != nil {
		return err
	}
	backlogs, err := m.bus.Backlogs(ctx)
	if err != nil {
		return err
	}
	channels, busy := map[string]int{"default": 0}, map[string]int{}
	for group := range backlogs {
		channels[group] = 0
	}
	for _, executor := range executors {
		for _, group := range executor.Groups {
			channels[group] += executor.Channels
			busy[group] += executor.Busy
		}
	}
	for group, total := range channels {
		backlog, labels := backlogs[group], prometheus.Labels{"group": group}
		gauge("dray_channels", "The channels of the group's executors.", labels, float64(total))
		gauge("dray_busy_channels", "The tasks in flight on the group's executors.", labels, float64(busy[group]))
		gauge("dray_open_runs", "Runs that are not over.", labels, float64(backlog.Open))
		// A run queues no task until its group has an executor, so it must count by itself.
		gauge("dray_wanted_channels", "Busy channels plus queued tasks, and at least 1 while a run is open.", labels,
			float64(max(busy[group]+backlog.Tasks, min(backlog.Open, 1))))
		for queue, depth := range map[string]int{"runs": backlog.Runs, "tasks": backlog.Tasks, "hooks": backlog.Calls} {
			gauge("dray_queue_depth", "What waits for a planner, an executor or a hook service.", prometheus.Labels{"group": group, "queue": queue}, float64(depth))
		}
	}
	return nil
}

func (m fleetMetrics) collectJobs(ctx context.Context, gauge gaugeFunc) error {
	return m.jobs.Each(ctx, func(stored *messages.StoredJob) bool {
		labels, since := prometheus.Labels{"name": stored.Name}, stored.Succeeded
		if since.IsZero() {
			since = stored.Revisions[0].Put
		}
		gauge("dray_job_seconds_since_success", "Since a stored job last succeeded, or else since it was stored.",
			labels, time.Since(since).Seconds())
		failed := stored.Last.State == messages.RunFailed || stored.Last.State == messages.RunHookFailed
		gauge("dray_job_failed", "Whether the last firing of an enabled job failed, or a hook of it did.",
			labels, oneIf(failed && !stored.Disabled))
		if stored.Rules.Deadline > 0 {
			gauge("dray_job_late", "Whether a firing has passed its deadline, with no success since.",
				labels, oneIf(stored.Deadlines.Late != nil))
			gauge("dray_job_late_firings", "The job's firings that have passed their deadline.",
				labels, float64(stored.Deadlines.Count))
		}
		return true
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

package planner

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/dray-sync/dray/messages"
)

// lookAhead is how many tasks may be passed over to find one whose source has room.
const lookAhead = 64

// tightestCap returns the source with the lowest of the caps that name a split's server, by host or by host and port, or "".
func tightestCap(caps messages.Caps, url string) (source string) {
	_, rest, _ := strings.Cut(strings.ToLower(url), "://")
	addresses, _, _ := strings.Cut(rest, "/")
	for address := range strings.SplitSeq(addresses, ",") {
		host, _, _ := net.SplitHostPort(address) // It is empty if there is no port.
		for _, name := range []string{address, host} {
			if caps[name] > 0 && (source == "" || caps[name] < caps[source]) {
				source = name
			}
		}
	}
	return source
}

// sources holds a run's tasks to the operator's caps.
type sources struct {
	caps messages.Caps
	// booked has, for each source that the run has a claim on, the channels that are on record, or -1 if not known.
	booked map[string]int
	// full has the sources that the run queues for.
	full map[string]bool
}

func (d *dispatcher) holding(source string) (tasks int) {
	for index := range d.inFlight {
		if tightestCap(d.sources.caps, d.splits[index].Host) == source {
			tasks++
		}
	}
	return tasks
}

// bookSource reports whether a task's source has room for it, and if so books a channel there.
func (d *dispatcher) bookSource(ctx context.Context, index int) (bool, error) {
	source := tightestCap(d.sources.caps, d.splits[index].Host)
	if source == "" || d.sources.full[source] {
		return source == "", nil
	}
	held := d.holding(source)
	granted, err := d.bus.UseSource(ctx, source, d.record.ID, held, d.sources.caps[source])
	if d.sources.booked[source], d.sources.full[source] = held, !granted; granted {
		d.sources.booked[source]++
	}
	return granted, err
}

// rebook brings the records up to date, and leaves the queues in which the run no longer asks.
func (d *dispatcher) rebook(ctx context.Context, wasFull map[string]bool) error {
	for source, booked := range d.sources.booked {
		if held := d.holding(source); !d.sources.full[source] && (held != booked || wasFull[source]) {
			if _, err := d.bus.UseSource(ctx, source, d.record.ID, held, 0); err != nil {
				return err
			}
			d.sources.booked[source] = held
		}
	}
	return nil
}

// readCaps also has a new cap, or a new planner, put the tasks in flight on record.
func (d *dispatcher) readCaps(ctx context.Context) (err error) {
	if d.sources.caps, err = d.bus.Caps(ctx); err != nil {
		return err
	}
	for source := range d.sources.caps {
		if _, known := d.sources.booked[source]; !known {
			d.sources.booked[source] = -1
		}
	}
	return nil
}

func (s sources) waiting() string {
	for source, full := range s.full {
		if full {
			return fmt.Sprintf("waiting for a channel on %s, which is capped at %d", source, s.caps[source])
		}
	}
	return ""
}

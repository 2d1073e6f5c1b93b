package cli

import (
	"time"

	"github.com/dray-sync/dray/engine"
)

// localZone describes this machine's zone so that any other can use it. Go
// knows its name only if TZ is set, but always knows its shifts.
func localZone() string {
	if _, err := engine.LoadZone(time.Local.String()); err == nil {
		return time.Local.String()
	}
	return engine.ZoneFromShifts(shiftsOf(time.Local))
}

func shiftsOf(zone *time.Location) []engine.ZoneShift {
	var shifts []engine.ZoneShift
	for t := time.Date(1800, 1, 1, 0, 0, 0, 0, zone); !t.IsZero() && t.Year() < 2200; {
		_, offset := t.Zone()
		if len(shifts) == 0 || shifts[len(shifts)-1].Offset != offset {
			shifts = append(shifts, engine.ZoneShift{From: t.Unix(), Offset: offset})
		}
		// Past its table of shifts, Go may end a zone at the very time asked about.
		if _, end := t.ZoneBounds(); end.IsZero() || end.After(t) {
			t = end
		} else {
			t = t.AddDate(0, 0, 1)
		}
	}
	return shifts
}

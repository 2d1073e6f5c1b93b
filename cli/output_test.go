package cli

import (
	"testing"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

func TestTheBarShowsTheRecentRateAndTheTimeLeft(t *testing.T) {
	var m meter
	s := messages.Status{State: messages.RunRunning, Tasks: 8, TasksDone: 3}
	for _, at := range []struct{ second, rows int64 }{{0, 0}, {60, 400_000}, {70, 500_000}} {
		s.Counts.Read, s.Progress = at.rows, float64(at.rows)/1e6
		m.add(time.Unix(at.second, 0), s)
	}
	if got, want := m.bar(s), "[========        ]  50%  500,000 rows  10,000/s  50s left  3/8 tasks"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAValueCannotSteerTheTerminal(t *testing.T) {
	got := describeDirty(messages.DirtyRow{Where: "a\x1b[2J", Reason: "two\nlines", Values: []*string{new("\r"), nil}})
	if want := `a\x1b[2J: two\nlines ["\r", NULL]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANamelessZoneKeepsItsShifts(t *testing.T) {
	want, _ := engine.LoadZone("America/New_York")
	got, err := engine.LoadZone(engine.ZoneFromShifts(shiftsOf(want)))
	if err != nil {
		t.Fatal(err)
	}
	for at := time.Date(1850, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2190; at = at.Add(1001 * time.Hour) {
		if a, b := at.In(got).Format(time.RFC3339), at.In(want).Format(time.RFC3339); a != b {
			t.Fatalf("got %s, want %s", a, b)
		}
	}
}

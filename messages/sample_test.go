package messages

import (
	"testing"
	"time"
)

func TestSamplesStayFewAndSpanTheRun(t *testing.T) {
	run, start := Run{Status: Status{State: RunRunning}}, time.Unix(0, 0)
	const day = 24 * 60 * 60
	for second := range int64(day + 1) {
		run.Counts.Read = second
		run.TakeSample(start.Add(time.Duration(second) * time.Second))
	}
	if n := len(run.Samples); n < 20 || n > keptSamples+1 || run.Samples[0].Read != 0 || run.Samples[n-1].Read != day {
		t.Fatalf("got %v", run.Samples)
	}
	for i, sample := range run.Samples[1:] {
		if gap := sample.Read - run.Samples[i].Read; gap > day/20 {
			t.Errorf("no sample for %d seconds before %d", gap, sample.Read)
		}
	}
}

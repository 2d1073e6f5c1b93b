package messages

import "time"

const keptSamples = 120

// Sample is how much a run had read at a time.
type Sample struct {
	Time  time.Time `json:"time"`
	Read  int64     `json:"read"`
	Bytes int64     `json:"bytes"`
}

// TakeSample keeps the record small: the longer the run, the further apart its samples.
func (r *Run) TakeSample(now time.Time) {
	sample, n := Sample{Time: now, Read: r.Counts.Read, Bytes: r.Counts.Bytes}, len(r.Samples)
	if r.State != RunRunning && (n == 0 || r.Samples[n-1].Read == sample.Read) {
		return
	}
	// The last one moves on until it is a step from the one before.
	if n >= 2 && r.Samples[n-1].Time.Sub(r.Samples[n-2].Time) < max(time.Second/2, now.Sub(r.Samples[0].Time)/keptSamples) {
		n--
	}
	step := 1 + n/keptSamples
	var kept []Sample
	for i := 0; i < n; i += step {
		kept = append(kept, r.Samples[i])
	}
	r.Samples = append(kept, sample)
}

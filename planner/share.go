package planner

import (
	"sync"
	"time"

	"github.com/dray-sync/dray/engine"
)

// share is the channels and the speed of a job, which the runs of its parts have between them.
type share struct {
	mu       sync.Mutex
	channels int
	held     map[*dispatcher]int
	pace     engine.Pace
}

// take reports whether a dispatcher may put one more task in flight. Without a share, it may.
func (s *share) take(d *dispatcher) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[d] = len(d.inFlight)
	busy := 0
	for _, held := range s.held {
		busy += held
	}
	if busy < s.channels {
		s.held[d]++
	}
	return busy < s.channels
}

// hold says how many tasks a dispatcher has in flight; with -1, it is done.
func (s *share) hold(d *dispatcher, tasks int) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.held[d]
	if s.held[d] = tasks; tasks < 0 {
		delete(s.held, d)
	}
	for other := range s.held {
		if tasks < before && other != d {
			nudge(other.freed)
		}
	}
}

func (s *share) spend(rows, bytes int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pace.Take(rows, bytes)
}

package planner_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dray-sync/dray/messages"
)

func TestALargeRunDoesNotStarveASmallOne(t *testing.T) {
	f := newFleet(t, 200)
	var reads atomic.Int32
	begun, secondQueued := make(chan struct{}), make(chan struct{})
	var starts []int32
	f.table.BeforeRow = func(_ context.Context, row int) error {
		if n := reads.Add(1); row == 0 {
			starts = append(starts, n)
		} else if n == 5 {
			close(begun)
			<-secondQueued
		}
		return nil
	}
	f.addExecutor(1)
	f.addPlanner()
	first := f.submit("speed: {channel: 200}")
	<-begun
	second := f.submit("")
	f.until(func() bool {
		_, err := f.client.Bus.Task(t.Context(), second, 1)
		return err == nil
	})
	close(secondQueued)
	f.await(first, messages.RunSucceeded)
	f.await(second, messages.RunSucceeded)
	if len(starts) != 2 || starts[1] > 10 {
		t.Errorf("the runs' first tasks had the turns %v", starts)
	}
}

// How near a run comes to its limit is for the benchmark to say.
func TestTheSpeedLimitIsForTheWholeFleet(t *testing.T) {
	f := newFleet(t, 60)
	f.table.Splits = 6
	f.addExecutor(2)
	status := f.run("speed: {channel: 6, record: 40}", messages.RunSucceeded)
	if took := status.Ended.Sub(status.Submitted); took < 1400*time.Millisecond {
		t.Errorf("60 rows at 40 a second took %s", took)
	}
}

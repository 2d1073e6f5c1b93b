package messages

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyAWithheldTicketIsOverdue(t *testing.T) {
	earlier := jetstream.ConsumerInfo{
		NumAckPending: 1, NumWaiting: 1,
		Delivered: jetstream.SequenceInfo{Stream: 5, Consumer: 5}, AckFloor: jetstream.SequenceInfo{Stream: 4},
	}
	for name, c := range map[string]struct {
		change func(*jetstream.ConsumerInfo)
		want   bool
	}{
		"nothing moved":      {func(*jetstream.ConsumerInfo) {}, true},
		"others were pulled": {func(now *jetstream.ConsumerInfo) { now.Delivered.Consumer = 9 }, true},
		"it once came again": {func(now *jetstream.ConsumerInfo) { now.NumRedelivered = 1 }, true},
		"it was claimed":     {func(now *jetstream.ConsumerInfo) { now.NumAckPending = 0 }, false},
		"a later one is out": {func(now *jetstream.ConsumerInfo) { now.AckFloor.Stream = 5 }, false},
		"nobody waits":       {func(now *jetstream.ConsumerInfo) { now.NumWaiting = 0 }, false},
		"a new consumer":     {func(now *jetstream.ConsumerInfo) { now.Created = time.Unix(1, 0) }, false},
		"it keeps coming": {func(now *jetstream.ConsumerInfo) {
			now.NumRedelivered = 1
			now.Delivered.Consumer = 9
		}, false},
	} {
		now := earlier
		c.change(&now)
		if got := hasOverduePull(&earlier, &now); got != c.want {
			t.Errorf("%s: overdue is %t, want %t", name, got, c.want)
		}
	}
}

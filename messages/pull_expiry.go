package messages

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dray-sync/dray/internal/wait"
)

// pullsOverdueAfter leaves NATS ample time to give a ticket out again by itself.
const pullsOverdueAfter = 5 * claimWait

// ExpirePulls frees the tickets that were pulled and never claimed, where NATS should have, until ctx ends. NATS goes
// by its wall clock for these as for leases: see [Bus.ExpireLeases]. It is for Dray's own use.
func (b *Bus) ExpirePulls(ctx context.Context) {
	queues := []jetstream.Stream{b.runs, b.tasks, b.calls}
	earlier := make([]map[string]*jetstream.ConsumerInfo, len(queues))
	for wait.Pause(ctx, pullsOverdueAfter) {
		for i, queue := range queues {
			earlier[i] = expirePulls(ctx, queue, earlier[i])
		}
	}
}

// expirePulls returns the consumers that it saw, by name. A look that fails is made up for by the next.
func expirePulls(
	ctx context.Context, queue jetstream.Stream, earlier map[string]*jetstream.ConsumerInfo,
) map[string]*jetstream.ConsumerInfo {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	seen := map[string]*jetstream.ConsumerInfo{}
	for now := range queue.ListConsumers(ctx).Info() {
		seen[now.Name] = now
		if hasOverduePull(earlier[now.Name], now) {
			// The tickets stay. Those who wait make the consumer anew, and it gives out all that are left.
			_ = queue.DeleteConsumer(ctx, now.Name)
		}
	}
	return seen
}

// hasOverduePull reports whether a ticket that was out at an earlier look is still withheld from those who wait.
func hasOverduePull(earlier, now *jetstream.ConsumerInfo) bool {
	if earlier == nil || earlier.NumAckPending == 0 || !now.Created.Equal(earlier.Created) {
		return false
	}
	isStillOut := now.NumAckPending > 0 && now.AckFloor.Stream < earlier.Delivered.Stream
	comesAgain := now.NumRedelivered > 0 && now.Delivered.Consumer > earlier.Delivered.Consumer
	return isStillOut && !comesAgain && now.NumWaiting > 0
}

package messages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	signalStream = "DRAY_TRIGGERS"
	subjectsKey  = "subjects"
	// noSignal keeps the stream from taking its own name for a subject.
	noSignal = "dray.jobs.none"
)

// Signal is a message of the user's own, on a subject that triggers a job.
type Signal struct {
	Subject string
	// Key is the same on every delivery, and for messages with the same Nats-Msg-Id.
	Key  string
	Time time.Time
	Data []byte
}

// SubjectCovers reports whether a pattern matches a subject, or all that another pattern does.
func SubjectCovers(pattern, subject string) bool {
	return server.SubjectMatchesFilter(subject, pattern)
}

// KeepSignals has NATS keep the messages on a job's subjects, in place of those that it had.
func (b *Bus) KeepSignals(ctx context.Context, job string, subjects []string) error {
	unlock, err := b.Lock(ctx, subjectsKey)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = upsert(ctx, b.state, subjectsKey, map[string][]string{}, func(byJob *map[string][]string) error {
		if (*byJob)[job] = subjects; len(subjects) == 0 {
			delete(*byJob, job)
		}
		all := slices.Concat(slices.Collect(maps.Values(*byJob))...)
		slices.Sort(all)
		return persist(ctx, func(ctx context.Context) error { return b.shapeSignalStream(ctx, slices.Compact(all)) })
	})
	return err
}

// shapeSignalStream listens on the subjects, or copies them from a stream that does already, since only one can.
func (b *Bus) shapeSignalStream(ctx context.Context, subjects []string) error {
	config := jetstream.StreamConfig{
		Name: signalStream, Subjects: []string{noSignal}, Retention: jetstream.WorkQueuePolicy, Replicas: b.state.stream.CachedInfo().Config.Replicas,
	}
	var old jetstream.StreamConfig
	if stream, err := b.js.Stream(ctx, signalStream); err == nil {
		old = stream.CachedInfo().Config
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	for _, subject := range subjects {
		if slices.ContainsFunc(subjects, func(wider string) bool { return wider != subject && SubjectCovers(wider, subject) }) {
			continue
		}
		source, err := b.sourceFor(ctx, subject, old)
		switch {
		case err != nil:
			return err
		case source == nil:
			config.Subjects = append(config.Subjects, subject)
		default:
			config.Sources = append(config.Sources, source)
		}
	}
	_, err := b.js.CreateOrUpdateStream(ctx, config)
	if err != nil && !isOutage(err) {
		return fmt.Errorf("NATS cannot keep these subjects beside those of other jobs; of two that overlap, one must cover the other: %w", err)
	}
	return err
}

// sourceFor is nil if no other stream has the subject.
func (b *Bus) sourceFor(ctx context.Context, subject string, old jetstream.StreamConfig) (*jetstream.StreamSource, error) {
	for _, source := range old.Sources {
		if source.FilterSubject == subject {
			return source, nil
		}
	}
	if slices.Contains(old.Subjects, subject) {
		return nil, nil
	}
	name, err := b.js.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) || name == signalStream {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	switch {
	case info.Config.Retention == jetstream.WorkQueuePolicy:
		return nil, fmt.Errorf("%s goes to the work queue %s, whose messages Dray would take from its workers: use another subject", subject, name)
	case !slices.ContainsFunc(info.Config.Subjects, func(kept string) bool { return SubjectCovers(kept, subject) }):
		return nil, fmt.Errorf("the stream %s has only some of %s: use a subject that it has wholly, or not at all", name, subject)
	}
	return &jetstream.StreamSource{Name: name, FilterSubject: subject, OptStartSeq: info.State.LastSeq + 1}, nil
}

// TakeSignals gives handle one signal at a time, across all planners, until
// that fails or ctx ends. A signal comes again unless handle returns nil.
func (b *Bus) TakeSignals(ctx context.Context, handle func(Signal) error) error {
	consumer, err := b.js.CreateOrUpdateConsumer(ctx, signalStream, jetstream.ConsumerConfig{
		Durable: "planners", AckPolicy: jetstream.AckExplicitPolicy, AckWait: claimWait, MaxDeliver: -1, MaxAckPending: 1,
	})
	for err == nil && ctx.Err() == nil {
		pull, cancel := context.WithTimeout(ctx, claimWait)
		var msg jetstream.Msg
		if msg, err = consumer.Next(jetstream.FetchContext(pull)); err == nil {
			err = takeSignal(msg, handle)
		} else if pull.Err() != nil || errors.Is(err, nats.ErrTimeout) {
			err = nil
		}
		cancel()
	}
	return err
}

func takeSignal(msg jetstream.Msg, handle func(Signal) error) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	key := fmt.Sprint("message ", meta.Sequence.Stream, " ", meta.Timestamp.UnixNano())
	if id := msg.Headers().Get(jetstream.MsgIDHeader); id != "" {
		key = "id " + msg.Subject() + " " + id
	}
	if err := handle(Signal{Subject: msg.Subject(), Key: key, Time: meta.Timestamp, Data: msg.Data()}); err != nil {
		return err
	}
	return msg.Ack()
}

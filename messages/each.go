package messages

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// errEnough ends [each] early.
var errEnough = errors.New("enough")

type entry = *jetstream.RawStreamMsg

// each visits, from a stream's leader, the messages on some subjects that follow
// a position, which starts at zero. It returns the new position.
func each[T any](ctx context.Context, stream jetstream.Stream, subjects string, after uint64, visit func(T, entry) error) (uint64, error) {
	return eachEntry(ctx, stream, subjects, after, func(msg entry) error {
		body, err := decode[T](msg.Data)
		if err != nil {
			return err
		}
		return visit(body, msg)
	})
}

// eachEntry is [each] for messages that need not be whole values, as the chunks of a blob are not.
func eachEntry(
	ctx context.Context, stream jetstream.Stream, subjects string, after uint64, visit func(entry) error,
) (uint64, error) {
	for {
		var msg entry
		err := persist(ctx, func(ctx context.Context) (err error) {
			msg, err = stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subjects))
			return err
		})
		if err == nil {
			after = msg.Sequence
			err = visit(msg)
		}
		if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, errEnough) {
			return after, nil
		} else if err != nil {
			return after, err
		}
	}
}

// eachOfMany is [each] for subjects that may have thousands of messages. From the start, it has them sent in batches.
func eachOfMany[T any](
	ctx context.Context, stream jetstream.Stream, subjects string, after uint64, visit func(T),
) (uint64, error) {
	// few are read sooner than a consumer is made.
	const few = 32
	visited := 0
	position, err := each(ctx, stream, subjects, after, func(body T, _ entry) error {
		visit(body)
		if visited++; visited == few && after == 0 {
			return errEnough
		}
		return nil
	})
	if err != nil || visited < few || after > 0 {
		return position, err
	}
	// The batches may come from a replica, or stop short. The leader has the rest.
	return each(ctx, stream, subjects, fetch(ctx, stream, subjects, position, visit), func(body T, _ entry) error {
		visit(body)
		return nil
	})
}

// fetch visits messages for as long as nothing goes wrong, and returns the new position.
func fetch[T any](ctx context.Context, stream jetstream.Stream, subjects string, after uint64, visit func(T)) uint64 {
	const batchSize = 256
	patience, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := stream.CreateConsumer(patience, jetstream.ConsumerConfig{
		FilterSubject: subjects, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: requestTimeout,
	})
	if err != nil {
		return after
	}
	for received := uint64(0); ctx.Err() == nil; {
		batch, err := consumer.FetchNoWait(batchSize)
		if err != nil {
			break
		}
		full := received + batchSize
		for msg := range batch.Messages() {
			meta, metaErr := msg.Metadata()
			body, err := decode[T](msg.Data())
			if metaErr != nil || err != nil || meta.Sequence.Consumer != received+1 {
				return after
			}
			visit(body)
			received, after = received+1, meta.Sequence.Stream
		}
		if received < full {
			break
		}
	}
	return after
}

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
	for {
		var msg entry
		err := persist(ctx, func(ctx context.Context) (err error) {
			msg, err = stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subjects))
			return err
		})
		var body T
		if err == nil {
			after = msg.Sequence
			body, err = decode[T](msg.Data)
		}
		if err == nil {
			err = visit(body, msg)
		}
		if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, errEnough) {
			return after, nil
		} else if err != nil {
			return after, err
		}
	}
}

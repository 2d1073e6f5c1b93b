package messages

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Announcement is a message of the user's own, for a subject outside Dray's.
type Announcement struct {
	Subject string
	// ID lets a stream drop the message if it comes twice.
	ID   string
	Data []byte
	// Stored waits for a stream to take the message, rather than for the server.
	Stored bool
}

// Send publishes the announcement on a connection. ctx must have a deadline.
func (a Announcement) Send(ctx context.Context, conn *nats.Conn) error {
	msg := &nats.Msg{Subject: a.Subject, Data: a.Data, Header: nats.Header{jetstream.MsgIDHeader: {a.ID}}}
	if a.Stored {
		js, err := jetstream.New(conn)
		if err == nil {
			_, err = js.PublishMsg(ctx, msg)
		}
		return err
	}
	if err := conn.PublishMsg(msg); err != nil {
		return err
	}
	return conn.FlushWithContext(ctx)
}

// Announce publishes on the fleet's own NATS.
func (b *Bus) Announce(ctx context.Context, a Announcement) error { return a.Send(ctx, b.conn) }

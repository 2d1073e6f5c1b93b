package messages

import "context"

// Request is the first submission that came with an idempotency key.
type Request struct {
	Run    string `json:"run"`
	Digest string `json:"digest"`
}

func requestKey(key string) string { return "request." + key }

// Reserve stores a request under a key from [KeyOf], unless one is there, and returns
// the one that is. It is forgotten with the run whose Request is that key.
func (b *Bus) Reserve(ctx context.Context, key string, request Request) (Request, error) {
	if err := create(ctx, b.state, requestKey(key), request); err != nil {
		return request, err
	}
	first, _, err := load[Request](ctx, b.state, requestKey(key))
	return first, err
}

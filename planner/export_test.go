package planner

import (
	"context"
	"time"
)

func (js Jobs) WithClock(now func() time.Time) Jobs {
	js.clock = now
	return js
}

func (js Jobs) Advance(ctx context.Context, name string) error {
	return js.advance(ctx, name, time.Time{})
}

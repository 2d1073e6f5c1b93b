package main

import (
	"context"
	"os"

	"github.com/dray-sync/dray/engine"
)

// marker gets on, attempts and timeout from the options that it embeds.
type marker struct {
	engine.HookOptions
	Path string `json:"path" opts:"required" help:"The file."`
}

func (m *marker) Fits(*engine.Target) error { return nil }

func (m *marker) Check(_ context.Context, env *engine.Env, _ *engine.Target) (string, error) {
	return "writes " + env.Abs(m.Path), env.Reach(m.Path)
}

// Call may be made more than once, which does no harm here.
func (m *marker) Call(_ context.Context, env *engine.Env, call *engine.HookCall) error {
	if err := env.Reach(m.Path); err != nil {
		return err
	}
	return os.WriteFile(env.Abs(m.Path), call.Summary, 0o644)
}

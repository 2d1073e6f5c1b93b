// Command plugin is Dray with a reader, a writer and a hook of its own. docs/plugins.md explains it.
package main

import (
	"os"

	"github.com/dray-sync/dray/cli"
	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins"
)

func main() { os.Exit(cli.Main(withOwn(plugins.Builtin()))) }

func withOwn(all engine.Plugins) engine.Plugins {
	all.Readers = append(all.Readers, engine.Plugin[engine.Reader]{Name: "linesreader", Summary: "Reads JSON arrays, one a line.", New: func() engine.Reader { return &reader{} }})
	all.Writers = append(all.Writers, engine.Plugin[engine.Writer]{Name: "lineswriter", Summary: "Writes JSON arrays, one a line.", New: func() engine.Writer { return &writer{} }})
	all.Hooks = append(all.Hooks, engine.Plugin[engine.Hook]{Name: "marker", Summary: "Saves the run's summary in a file.", New: func() engine.Hook { return &marker{} }})
	return all
}

// Package plugins lists the readers and writers that come with Dray.
package plugins

import (
	"github.com/dray-sync/dray/engine"
)

// Builtin returns every plugin of the stock binary.
func Builtin() engine.Plugins {
	return engine.Plugins{}
}

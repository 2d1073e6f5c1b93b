// Package plugins lists the readers and writers that come with Dray.
package plugins

import (
	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/mysql"
	"github.com/dray-sync/dray/plugins/postgresql"
	"github.com/dray-sync/dray/plugins/stream"
	"github.com/dray-sync/dray/plugins/txtfile"
)

// Builtin returns every plugin of the stock binary.
func Builtin() engine.Plugins {
	return engine.Plugins{
		Readers: []engine.Plugin[engine.Reader]{mysql.Reader(), postgresql.Reader(), stream.Reader(), txtfile.Reader()},
		Writers: []engine.Plugin[engine.Writer]{mysql.Writer(), postgresql.Writer(), stream.Writer(), txtfile.Writer()},
	}
}

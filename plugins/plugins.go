// Package plugins lists the readers and writers that come with Dray.
package plugins

import (
	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/hdfs"
	"github.com/dray-sync/dray/plugins/mysql"
	"github.com/dray-sync/dray/plugins/postgresql"
	"github.com/dray-sync/dray/plugins/stream"
	"github.com/dray-sync/dray/plugins/txtfile"
)

// Builtin returns every plugin of the stock binary.
func Builtin() engine.Plugins {
	return engine.Plugins{
		Readers:   append(hdfs.Readers(), mysql.Reader(), postgresql.Reader(), stream.Reader(), txtfile.Reader()),
		Writers:   append(hdfs.Writers(), mysql.Writer(), postgresql.Writer(), stream.Writer(), txtfile.Writer()),
		Databases: []engine.Database{mysql.Database(), postgresql.Database()},
		Watcher:   hdfs.Watcher,
	}
}

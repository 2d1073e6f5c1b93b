// Package plugins lists the readers and writers that come with Dray.
package plugins

import (
	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/hdfs"
	"github.com/dray-sync/dray/plugins/httpreader"
	"github.com/dray-sync/dray/plugins/mysql"
	"github.com/dray-sync/dray/plugins/postgresql"
	"github.com/dray-sync/dray/plugins/rdbms"
	"github.com/dray-sync/dray/plugins/stream"
	"github.com/dray-sync/dray/plugins/transform"
	"github.com/dray-sync/dray/plugins/txtfile"
)

// Builtin returns every plugin of the stock binary.
func Builtin() engine.Plugins {
	return engine.Plugins{
		Readers:      append(append(hdfs.Readers(), rdbms.Readers()...), httpreader.Reader(), mysql.Reader(), postgresql.Reader(), stream.Reader(), txtfile.Reader()),
		Writers:      append(append(hdfs.Writers(), rdbms.Writers()...), mysql.Writer(), postgresql.Writer(), stream.Writer(), txtfile.Writer()),
		Databases:    append(rdbms.Databases(), mysql.Database(), postgresql.Database()),
		Transformers: transform.All(),
		Watcher:      hdfs.Watcher,
	}
}

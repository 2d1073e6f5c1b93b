package hdfs

import (
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hivepath"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/inherit"
)

// readBackByName reads the files by a glob, since a run is verified before its hook tells Hive of the partitions.
func (w *writer) readBackByName(scope engine.Scope) (engine.Object, error) {
	spec, err := specOf(scope.Target)
	if err != nil {
		return nil, err
	}
	steps := []string{spec.Location}
	for _, key := range spec.PartitionBy {
		if key.Value == nil {
			steps = append(steps, "*")
		} else {
			steps = append(steps, string(hivepath.AppendLevel(nil, key.Name, []byte(*key.Value))))
		}
	}
	steps = append(steps, (&files.Writing{Mode: w.Mode, Prefix: w.FileName}).Glob(scope.Run))
	var columns []engine.Object
	for _, field := range scope.Target.Schema {
		columns = append(columns, engine.Object{"name": field.Name})
	}
	parameter := engine.Object{"files": strings.Join(steps, "/"), "column": columns}
	inherit.Keys(parameter, "table", "jdbcUrl", "username", "userName", "password", "parquetUtcTimestamp")
	return parameter, nil
}

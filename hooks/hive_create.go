package hooks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hivepath"
	"github.com/dray-sync/dray/internal/hiveserver"
)

// createSQL makes an external table of the writer's columns, partitioned by the name=value folders that end its path.
func (h *hiveHook) createSQL(target *engine.Target) (string, error) {
	if target.Layout == "" || target.SampleFolder == "" || len(target.Schema) == 0 {
		return "", engine.BadKey("createTable", "needs hdfswriter's parquet, orc, or text with a one-byte delimiter and no header, and rows to take the columns from")
	}
	root, steps := h.locate(target.SampleFolder)
	var partitions, names []string
	for len(steps) > 1 {
		level, ok := hivepath.Parse(steps[len(steps)-1])
		if !ok {
			break
		}
		steps, names = steps[:len(steps)-1], append(names, strings.ToLower(level.Name))
		partitions = slices.Insert(partitions, 0, hiveserver.Identifier(level.Name)+" string")
	}
	var columns []string
	for _, field := range target.Schema {
		at := slices.Index(names, strings.ToLower(field.Name))
		switch {
		case at < 0:
			columns = append(columns, hiveserver.Identifier(field.Name)+" "+hiveType(field))
		case !strings.Contains(strings.ToLower(target.SampleFolder), "/"+names[at]+"=…"):
			return "", engine.BadKey("createTable", "%s is both a folder and a column of the files, which Hive does not allow: rename one, or use partitionBy", field.Name)
		}
	}
	sql := fmt.Sprintf("CREATE EXTERNAL TABLE IF NOT EXISTS %s (%s)", h.quoted, strings.Join(columns, ", "))
	if partitions != nil {
		sql += " PARTITIONED BY (" + strings.Join(partitions, ", ") + ")"
	}
	return sql + " " + target.Layout + " LOCATION " + hiveserver.Literal(root+"/"+strings.Join(steps, "/")), nil
}

// hiveType keeps as text the decimals that have no size, since a bare decimal has no fraction in Hive.
func hiveType(field engine.Field) string {
	if field.Native == "decimal" {
		return "string"
	}
	return field.Native
}

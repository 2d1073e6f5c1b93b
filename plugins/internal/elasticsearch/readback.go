package elasticsearch

import (
	"context"
	"encoding/json"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/inherit"
)

// ReadBack makes the writer an [engine.ReadBacker].
func (w *writer) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	spec, err := specOf(scope.Target)
	if err != nil {
		return engine.ReadBack{}, err
	}
	columns, err := w.columnsToReadBack(spec.Columns, scope.Target.Schema)
	if err != nil {
		return engine.ReadBack{}, err
	}
	parameter := engine.Object{"column": columns, "type": spec.Type, "timeout": max(1, w.Timeout/1000)}
	inherit.Keys(parameter,
		"endpoint", "index", "username", "password", "accessId", "accessKey", "apiKey", "headers",
		"caFile", "certFile", "keyFile", "esVersion", "compression", "compress", "trySize", "tryInterval",
	)
	switch {
	case scope.Where == "":
	case json.Valid([]byte(scope.Where)):
		parameter["search"] = engine.Object{"query": json.RawMessage(scope.Where)}
	default:
		query := engine.Object{"query_string": engine.Object{"query": scope.Where}}
		parameter["search"] = engine.Object{"query": query}
	}
	return engine.ReadBack{Reader: readerName, Parameter: parameter}, nil
}

func (w *writer) columnsToReadBack(columns []column, schema engine.Schema) (back []engine.Object, _ error) {
	if w.ActionType == actionDelete || w.deletions != nil {
		return nil, engine.BadKey("actionType", "a job that deletes, as deleteBy does too, cannot be verified")
	}
	for i, c := range columns {
		field := engine.Object{"name": c.Name, "type": "string"}
		isAlone := len(placesOf(columns, c.Type)) == 1
		switch {
		case c.Type == typeID && isAlone && c.Combine == nil && len(w.PrimaryKey.Column) == 0,
			c.Type == typeRouting && isAlone && len(w.Partition) == 0, c.Type == typeVersion:
			field["name"] = "_" + c.Type
		case !isStored(columns, i):
			return nil, engine.BadKey("column", "%s is kept only as a part of the id or the routing, so the job "+
				"cannot be verified: primaryKeyInfo and esPartitionColumn keep their columns as fields", c.Name)
		case schema[i].Shape == engine.JSON:
			field["type"] = "json"
		case c.Array:
			separator, isLiteral := w.splitter.LiteralPrefix()
			if !isLiteral {
				return nil, engine.BadKey("splitter", "is a pattern, so lists cannot be joined again to be verified")
			}
			field["join"] = separator
		case schema[i].Kind == engine.Bytes:
			field["type"] = "bytes"
		case schema[i].Kind == engine.Instant:
			field["type"] = "date"
		case familyOf(c.Type) == dates && !c.Origin && c.Format != "":
			field["format"] = c.Format
			field["timezone"] = c.Timezone
		}
		back = append(back, field)
	}
	return back, nil
}

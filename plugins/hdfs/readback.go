package hdfs

import (
	"context"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/filesystem"
	"github.com/dray-sync/dray/plugins/internal/filetype"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

func (w *writer) ReadBack(_ context.Context, _ *engine.Env, plugin string, scope engine.Scope) (engine.ReadBack, error) {
	var back engine.ReadBack
	var err error
	if w.byName() {
		back.Parameter, err = w.readBackByName(scope)
	} else {
		back = w.readBackByPath(scope)
	}
	if err != nil {
		return back, err
	}
	inherit.Keys(back.Parameter, inherit.KeysOf[filesystem.Keys]()...)
	back.Reader = strings.Replace(plugin, "writer", "reader", 1)
	return back, nil
}

func (w *writer) readBackByPath(scope engine.Scope) engine.ReadBack {
	isKey := func(f engine.Field) bool { return w.isPartitionKey(f.Name) }
	back := w.readBackOf(slices.DeleteFunc(slices.Clone(scope.Target.Schema), isKey))
	parameter := back.Parameter
	stored, _ := parameter["column"].([]engine.Object) // Every format lists them so.
	var columns []engine.Object
	for _, field := range scope.Target.Schema {
		if isKey(field) {
			columns = append(columns, engine.Object{"name": field.Name})
		} else {
			columns, stored = append(columns, stored[0]), stored[1:]
		}
	}
	depth := strings.Count(strings.TrimPrefix(scope.Target.SampleFolder, scope.Target.Folder), "/")
	parameter["path"], parameter["column"] = strings.TrimSpace(w.Path)+strings.Repeat("/*", depth)+"/"+w.Glob(scope.Run), columns
	parameter["successOnNoFile"] = true
	return back
}

// readBackOf reads the columns that the files hold.
func (w *writer) readBackOf(fields engine.Schema) engine.ReadBack {
	if w.common != nil {
		return w.common.ReadBack("fileType", fields)
	}
	if !w.isText() {
		return engine.ReadBack{Parameter: engine.Object{
			"fileType": w.FileType, "parquetUtcTimestamp": w.ParquetUtcTimestamp,
			"column": filetype.StoredColumns(fields),
		}}
	}
	options := w.WithHeaderOf(fields)
	options.Encoding = w.FileEncoding
	layout := textformat.Layout{Quoted: w.FileType == "csv", Delimiter: w.delimiter(), Null: w.null()}
	parameter, stored := options.ReadBack(layout, fields)
	parameter["compress"] = w.Compress
	parameter["column"] = stored
	return engine.ReadBack{Parameter: parameter, Base64: true}
}

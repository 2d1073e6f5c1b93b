package hdfs

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

func (w *writer) ReadBack(_ context.Context, _ *engine.Env, plugin string, scope engine.Scope) (engine.ReadBack, error) {
	isKey := func(f engine.Field) bool {
		return slices.ContainsFunc(w.PartitionBy, func(name string) bool { return strings.EqualFold(name, f.Name) })
	}
	options := w.WriteOptions
	options.Encoding = w.FileEncoding
	parameter, stored := options.ReadBack(textformat.Layout{Quoted: w.FileType == "csv", Delimiter: w.FieldDelimiter, Null: w.NullFormat},
		slices.DeleteFunc(slices.Clone(scope.Target.Schema), isKey))
	if parameter["compress"] = w.Compress; !w.isText() {
		parameter = engine.Object{"fileType": w.FileType, "parquetUtcTimestamp": w.ParquetUtcTimestamp}
		for i := range stored {
			stored[i] = engine.Object{"index": i}
		}
	}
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
	for field := range reflect.TypeFor[fileSystem]().Fields() {
		if key := field.Tag.Get("json"); key != "" {
			parameter[key] = engine.Inherited("%s", key)
		}
	}
	return engine.ReadBack{Reader: strings.Replace(plugin, "writer", "reader", 1), Parameter: parameter, Base64: w.isText()}, nil
}

// layout is how Hive is to read the files, or "" if it cannot.
func (w *writer) layout() string {
	character := func(text string) string { return fmt.Sprintf(`'\%03o'`, text[0]) }
	switch {
	case !w.isText():
		return "STORED AS " + strings.ToUpper(w.FileType)
	case w.FileType == "csv" || len(w.FieldDelimiter) != 1 || len(w.Header) > 0 || strings.Trim(w.LineDelimiter, "\r\n") != "":
		return ""
	}
	layout := "ROW FORMAT DELIMITED FIELDS TERMINATED BY " + character(w.FieldDelimiter)
	if w.EscapeChar != "" {
		layout += " ESCAPED BY " + character(w.EscapeChar)
	}
	return layout + " NULL DEFINED AS '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(w.NullFormat) + "' STORED AS TEXTFILE"
}

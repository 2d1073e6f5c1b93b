package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/filetype"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/orc"
	"github.com/dray-sync/dray/plugins/internal/parquet"
	"github.com/dray-sync/dray/plugins/internal/storage"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

// writing is all of a writer but where its files go.
type writing struct {
	WriteMode      string `json:"writeMode" alters:"truncate" opts:"required" enum:"truncate,append,nonConflict,,fold" example:"\"truncate\"" help:"Whether earlier files of this name are replaced, kept, or a reason to fail."`
	FileFormat     string `json:"fileFormat" default:"text" opts:"blank" enum:"text,csv,sql,parquet,orc,,fold" example:"\"csv\"" help:"text joins the values, csv quotes them where needed, and sql makes INSERT statements."`
	Extension      string `json:"suffix" opts:"blank" help:"What the names of the files end with, such as .csv."`
	Compress       string `json:"compress" opts:"blank" help:"text, csv, sql, jsonl and json: gzip, bzip2, zstd, snappy. parquet: snappy, gzip, zstd, lz4_raw. orc: snappy, zlib, zstd, lz4. avro: deflate, snappy, zstd. The default is none."`
	FieldDelimiter string `json:"fieldDelimiter" opts:"usual" default:"," help:"What stands between fields."`
	NullFormat     string `json:"nullFormat" default:"null" example:"\"\\\\N\"" help:"The text to write for NULL."`
	textformat.WriteOptions
	filetype.WriteKeys
	Table      string `json:"table" opts:"resolved" help:"For sql: the table."`
	QuoteChar  string `json:"quoteChar" help:"For sql: what goes around column names. With a backtick, strings are written for MySQL."`
	CommitSize int    `json:"commitSize" default:"2000" help:"For sql: the rows between commits."`

	Column        []filetype.Column `json:"column" help:"For all but text, csv and sql: the columns. Without it, those of the source."`
	ParquetSchema string            `json:"parquetSchema" opts:"blank" help:"The text of a Parquet message, in place of column."`
	ByteCopy      bool              `json:"byteCopy" default:"true" help:"If false, files are decoded even where they could be copied as they are."`
	files.SingleKey

	files.Writing
	dir   string
	codec compression.Codec
	// Text has text, Parquet and ORC have typing, and the other formats have common.
	common   *filetype.Output
	text     *textformat.Encoder
	typing   filetype.Typing
	declared []hive.Column
}

// into has the files named name__<uuid> in dir.
func (w *writing) into(connect connector, dir, name string) (err error) {
	w.dir = dir
	w.Writing = files.Writing{
		Mode: files.Mode(w.WriteMode), Prefix: name, Suffix: strings.TrimSpace(w.Extension), KeepEmpty: true,
		Connect: func(ctx context.Context, env *engine.Env) (storage.Store, string, error) {
			store, err := connect(ctx, env)
			return store, dir, err
		},
	}
	if strings.ContainsAny(w.Suffix, "/\\\x00\r\n") {
		return engine.BadKey("suffix", "%q cannot end a file's name: use one such as .csv", w.Suffix)
	}
	if w.SingleFile {
		if err := w.WriteOneFile("singleFile"); err != nil {
			return err
		}
	}
	w.codec, err = filetype.WrittenCodecs(w.FileFormat).Choose("fileFormat "+w.FileFormat, w.Compress)
	if err != nil {
		return err
	}
	if filetype.IsCommon(w.FileFormat) {
		return w.chooseCommon()
	}
	if w.FileFormat == "parquet" || w.FileFormat == "orc" {
		return w.chooseColumnar()
	}
	layout := textformat.Layout{
		Quoted: w.FileFormat == "csv", Delimiter: w.FieldDelimiter, Null: w.NullFormat, Codec: w.codec,
	}
	if w.FileFormat == "sql" {
		layout.SQL = &textformat.SQLLayout{Table: w.Table, Quote: w.QuoteChar, CommitSize: w.CommitSize}
	}
	if w.text, err = w.NewEncoder(layout); err != nil {
		return err
	}
	w.Encoder, w.Headless = w.text, w.text.Headless()
	return nil
}

func (w *writing) chooseCommon() (err error) {
	chosen := filetype.Writing{WriteKeys: w.WriteKeys, Text: w.WriteOptions}
	if w.common, err = chosen.NewOutput("fileFormat", w.FileFormat, w.Compress); err != nil {
		return err
	}
	w.Encoder, w.Suffix, w.KeepEmpty = w.common.Encoder, cmp.Or(w.Suffix, w.common.Suffix), false
	w.Headless = w.common.Headless
	w.declared, err = w.typing.Parse(w.Column)
	return err
}

func (w *writing) chooseColumnar() (err error) {
	w.KeepEmpty = false
	w.typing = filetype.Typing{FileType: w.FileFormat, Parquet: parquet.Encoder{Codec: w.codec}}
	if w.FileFormat == "parquet" && w.ParquetSchema != "" {
		w.typing.Parquet.Layout, err = parquet.ParseLayout(w.ParquetSchema)
		if err != nil {
			return &engine.KeyError{Key: "parquetSchema", Err: err}
		}
		w.declared = w.typing.Parquet.Layout.Columns()
	} else {
		w.declared, err = w.typing.Parse(w.Column)
	}
	w.Encoder = orc.Encoder{Codec: w.codec}
	if w.FileFormat == "parquet" {
		w.Encoder = w.typing.Parquet
		w.Suffix = cmp.Or(w.Suffix, filetype.ParquetSuffix(w.codec))
	}
	return err
}

func (w *writing) Plan(ctx context.Context, env *engine.Env, src *engine.Source) (*engine.Target, error) {
	schema, err := w.schemaFor(env, src.Schema)
	if err != nil {
		return nil, err
	}
	store, dir, err := w.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if !env.Verifying {
		if err := w.CheckFolder(ctx, store, dir, false); err != nil {
			return nil, err
		}
	}
	url := files.URL(store, dir)
	note := fmt.Sprintf("%s files are staged in %s, and published when all tasks are done (%s)",
		w.FileFormat, url, w.WriteMode)
	return &engine.Target{
		Schema: schema, Ragged: w.text != nil, Delivery: engine.Staged, Spec: w.Spec(src, files.Routing{}),
		Folder: url, SampleFolder: url, Notes: []string{note},
	}, nil
}

func (w *writing) schemaFor(env *engine.Env, source engine.Schema) (engine.Schema, error) {
	if w.common != nil {
		return w.common.Schema(env, w.declared, source)
	}
	if w.text != nil {
		if len(w.Column) > 0 && w.Column[0].Name != "*" {
			env.Warn("the writer's column is ignored for text, as in DataX: the reader's columns are written")
		}
		return w.text.Accept(env, source)
	}
	w.typing.WarnOfStrings(env, w.Column)
	columns := w.declared
	for i := 0; w.declared == nil && i < len(source); i++ {
		columns = append(columns, hive.Column{Name: cmp.Or(source[i].Name, fmt.Sprintf("_col%d", i))})
	}
	return w.typing.Schema(env, columns, source, nil)
}

// Differs says why a source's file cannot be taken as it is, or returns "".
func (w *writing) Differs(fileType string, form files.Form) string {
	isTyped := func(field engine.Field) bool { return field.Kind != engine.Text }
	switch {
	case !w.ByteCopy:
		return "byteCopy is false"
	case w.IsOneFile():
		return "they go to a single file"
	case fileType != w.FileFormat:
		return "the format differs"
	case w.common != nil:
		return fileType + " is never copied as it is"
	case fileType == "text":
		return "text may have quotes, which are not written"
	case w.text != nil && slices.ContainsFunc(form.Columns, isTyped):
		return "the reader gives them types"
	case w.text != nil:
		return w.text.Differs(form)
	case form.Compression != string(w.codec):
		return "the compression differs"
	case w.declared != nil:
		return "the writer lists its columns"
	case form.Null != nil || form.WallClocks:
		return "the reader has nullFormat or parquetUtcTimestamp"
	}
	return ""
}

// readBack has all that the reader needs but its path. It inherits the keys of login, a struct.
func (w *writing) readBack(reader string, login []string, scope engine.Scope) (engine.ReadBack, error) {
	if w.FileFormat == "sql" {
		return engine.ReadBack{}, engine.BadKey("fileFormat",
			"statements cannot be read back, so the job cannot be verified")
	}
	back := w.readBackOf(scope.Target.Schema)
	back.Reader = reader
	inherit.Keys(back.Parameter, login...)
	return back, nil
}

func (w *writing) readBackOf(fields engine.Schema) engine.ReadBack {
	if w.common != nil {
		return w.common.ReadBack("fileFormat", fields)
	}
	if w.text == nil {
		return engine.ReadBack{
			Parameter: engine.Object{"fileFormat": w.FileFormat, "column": filetype.StoredColumns(fields)},
		}
	}
	parameter, columns := w.WithHeaderOf(fields).ReadBack(w.text.Layout, fields)
	delete(parameter, "fileType")
	parameter["compress"] = w.Compress
	parameter["column"] = columns
	return engine.ReadBack{Parameter: parameter, Base64: w.IsBase64()}
}

// afterName matches what follows the name in the files of a run, or with "" in those of all runs.
func afterName(run string) string { return new(files.Writing).Glob(run) }

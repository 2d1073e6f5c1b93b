// Package hdfs reads and writes Hive's file formats, on HDFS, S3 or local disks.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/filesystem"
	"github.com/dray-sync/dray/plugins/internal/filetype"
	"github.com/dray-sync/dray/plugins/internal/storage"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

// Readers returns hdfsreader, and the same under the name that a fork of DataX has for it.
func Readers() []engine.Plugin[engine.Reader] {
	return []engine.Plugin[engine.Reader]{
		{Name: "hdfsreader", Summary: "Reads text, JSON, Excel, Avro and Hive's formats from HDFS, S3 or local disks.",
			Systems: []string{"hive"}, New: func() engine.Reader { return &reader{} }},
		{Name: "dtswHdfsreader", Summary: "hdfsreader, but fs.defaultFS in the configuration outranks defaultFS.", SameKeysAs: "hdfsreader",
			Systems: []string{"hive"}, New: func() engine.Reader { return &reader{Keys: filesystem.Keys{Fork: true}} }},
	}
}

type reader struct {
	filesystem.Keys
	Path     []string       `json:"path" opts:"required,single,resolved" unless:"jdbcUrl" example:"\"/warehouse/orders\"" help:"Files, folders or Hadoop's globs. Folders are read to any depth. Hidden and empty files are skipped. With table, it is left out, and fileType is not needed."`
	FileType string         `json:"fileType" opts:"required" unless:"jdbcUrl" enum:"text,csv,orc,parquet,seq,rc,par,,fold" example:"\"parquet\"" help:"The format; par is parquet."`
	Column   []files.Column `json:"column" opts:"single" example:"[\"*\"]" help:"The columns to give. Without it, all."`
	Compress string         `json:"compress" opts:"blank" help:"For text, csv, jsonl and json: gzip, bzip2, zip, zstd, deflate, lzo, lzo_deflate, hadoop-snappy (or snappy) or framing-snappy. The other types name their own codec."`
	files.Listing
	files.Filtering
	textformat.ReadOptions
	filetype.ReadKeys

	tableKeys
	Files string `json:"files" opts:"blank" help:"With table: a glob of files that are read as the table's, in place of the partitions that Hive has. Their folders give the partition columns."`

	PreservePath    bool `json:"preservePath" default:"false" help:"As in hdfswriter; either side may ask."`
	SuccessOnNoFile bool `json:"successOnNoFile" default:"false" help:"Takes a path with no files for no rows, rather than for a mistake."`

	SupportAddMiddleColumn bool     `json:"supportAddMiddleColumn" default:"false" help:"For parquet, orc and avro: finds columns by name, and gives NULL where a file lacks one."`
	IgnoreIndex            []int    `json:"ignoreIndex" help:"For parquet, orc and avro: the indexes that give NULL."`
	ParquetUtcTimestamp    bool     `json:"parquetUtcTimestamp" default:"false" help:"Takes INT96 values for wall clocks, as Impala writes them, rather than instants."`
	RcTypes                []string `json:"rcTypes" help:"For rc in Hive's binary form: the Hive type of each column of the file."`

	ParquetSchema       string         `json:"parquetSchema" help:"Ignored: each file has its own."`
	SkipEmptyOrcFile    bool           `json:"skipEmptyOrcFile" help:"Ignored: a file with no rows is never an error."`
	OrcFileEmptySize    int64          `json:"orcFileEmptySize" help:"Ignored."`
	PathFilter          string         `json:"pathFilter" help:"Ignored, as in DataX."`
	HivePartitionColumn []files.Column `json:"hivePartitionColumn" help:"Ignored, as in DataX. A column can name a partition instead."`

	picks      []files.Pick
	decoder    files.Decoder
	rangeBytes int64
}

const splitSizeProperty = "mapreduce.input.fileinputformat.split.maxsize"

var _ engine.Copier = (*reader)(nil)

func (r *reader) Validate() (err error) {
	if r.byName() {
		return r.validateByName()
	}
	if err := requireWithoutTable(setting{"fileType", r.FileType != ""}); err != nil {
		return err
	}
	r.picks, err = files.Picks(r.Column)
	if err = cmp.Or(r.Check(), err); err != nil {
		return err
	}
	r.FileType = fileTypeOf(r.FileType)
	if r.rangeBytes, err = r.Size(splitSizeProperty); err != nil {
		return err
	}
	r.decoder, err = r.newDecoder(r.picks)
	return err
}

// fileTypeOf knows the name that Alibaba's hosted DataX has for Parquet.
func fileTypeOf(given string) string {
	if given == "par" {
		return "parquet"
	}
	return given
}

func (r *reader) newDecoder(picks []files.Pick) (files.Decoder, error) {
	// DataX reads all text as CSV, but this delimiter or an escape character shows Hive's form, which has no quotes.
	if r.FileType == "text" && (r.Delimiter() == "\x01" || r.EscapeChar != "") {
		codec, err := filetype.TextCodecs().Choose("fileType text", r.Compress)
		if err != nil {
			return nil, err
		}
		return r.NewHiveDecoder(picks, codec)
	}
	reading := filetype.Reading{
		ReadKeys: r.ReadKeys, Text: r.ReadOptions, Picks: picks, RcTypes: r.RcTypes,
		ByName: r.SupportAddMiddleColumn, Ignored: r.IgnoreIndex, WallClocks: r.ParquetUtcTimestamp,
	}
	return reading.NewDecoder("fileType", r.FileType, r.Compress)
}

func (r *reader) Plan(ctx context.Context, env *engine.Env, channels int) (*engine.Source, error) {
	return r.plan(ctx, env, channels, nil)
}

func (r *reader) PlanFor(ctx context.Context, env *engine.Env, channels int, w engine.Writer) (*engine.Source, error) {
	return r.plan(ctx, env, channels, files.TakerOf(w, r.FileType))
}

func (r *reader) plan(ctx context.Context, env *engine.Env, channels int, copyTo files.Taker) (*engine.Source, error) {
	if r.byName() {
		return r.planByName(ctx, env, channels)
	}
	warnWithoutTable(env, setting{"table", r.Table != ""}, setting{"partition", len(r.Partition) > 0},
		setting{"files", r.Files != ""})
	store, err := r.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	condition, err := r.Condition(r.picks, r.newDecoder)
	if err != nil {
		return nil, err
	}
	found, err := condition.List(env, store, func(s storage.Store) ([]storage.Info, error) { return r.list(ctx, env, s) })
	if err != nil {
		return nil, err
	}
	reading := files.Reading{
		Store: store, Decoder: r.decoder, Pack: true, CopyTo: copyTo, RangeBytes: r.rangeBytes, Where: condition,
		Connect: func(ctx context.Context) (storage.Store, error) { return r.Connect(ctx, env) },
	}
	src, err := reading.Plan(ctx, env, found, channels)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		src.Schema, err = files.SchemaOf(r.picks, env.Formats)
		src.Ragged, src.Star = r.picks == nil, r.picks == nil
	}
	probeLocally(&r.Keys, found, src)
	if src.Tree, src.KeepTree = true, r.PreservePath; len(found) > 0 {
		src.FirstFolder = found[0].Folder
	}
	return src, err
}

// list gives each file once, with its folder below the one that all paths share.
func (r *reader) list(ctx context.Context, env *engine.Env, store storage.Store) (found []storage.Info, err error) {
	seen, top := map[string]bool{}, ""
	for i, given := range r.Path {
		key := fmt.Sprintf("path[%d]", i)
		pattern, err := r.Resolve(env, key, given)
		if err != nil {
			return nil, err
		}
		matches, root, err := find(ctx, store, pattern)
		switch {
		case errors.Is(err, fs.ErrNotExist) && r.SuccessOnNoFile:
		case errors.Is(err, fs.ErrNotExist):
			return nil, engine.BadKey(key, "%s does not exist", store.Name(pattern))
		case errors.As(err, new(*engine.KeyError)) || err != nil && !engine.IsPermanent(err):
			return nil, err
		case err != nil:
			return nil, &engine.KeyError{Key: key, Err: err}
		}
		top = sharedFolder(cmp.Or(top, root), root)
		for _, file := range matches {
			if !seen[file.Path] {
				seen[file.Path], found = true, append(found, file)
			}
		}
	}
	if len(found) == 0 && !r.SuccessOnNoFile {
		return nil, engine.BadKey("path", "%s has no file that is not empty or hidden: correct it, or set successOnNoFile", r.Path[0])
	}
	for i := range found {
		found[i].Folder = strings.Trim(strings.TrimPrefix(path.Dir(filepath.ToSlash(found[i].Path)), top), "/")
	}
	return found, nil
}

func (r *reader) Read(ctx context.Context, env *engine.Env, src *engine.Source, split engine.Split, out *engine.Output) error {
	if r.byName() {
		return r.readByName(ctx, env, src, split, out)
	}
	store, err := r.Connect(ctx, env)
	if err != nil {
		return err
	}
	defer store.Close()
	condition, err := r.Condition(r.picks, r.newDecoder)
	if err != nil {
		return err
	}
	return files.Reading{Store: store, Decoder: r.decoder, Where: condition}.Read(ctx, env, src, split, out)
}

func (r *reader) CheckUnchanged(ctx context.Context, env *engine.Env, splits []engine.Split) error {
	if r.byName() {
		return r.checkUnchangedByName(ctx, env, splits)
	}
	store, err := r.Connect(ctx, env)
	if err != nil {
		return err
	}
	defer store.Close()
	return files.Reading{Store: store}.CheckUnchanged(ctx, splits)
}

func (r *reader) List(ctx context.Context, env *engine.Env) ([]string, error) {
	if r.byName() {
		return r.listTables(ctx, env)
	}
	store, err := r.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	pattern, err := r.Resolve(env, "path", r.Path[0])
	if err != nil {
		return nil, err
	}
	return r.TableFolders(ctx, env, store, pattern)
}

func (r *reader) Choose(table string, named bool) {
	if r.byName() {
		r.chooseTable(table)
	}
	r.Path = files.ChooseFolder(r.Path, table, named)
}

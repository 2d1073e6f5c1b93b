package hdfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hiveserver"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/filesystem"
	"github.com/dray-sync/dray/plugins/internal/storage"
	"github.com/dray-sync/dray/plugins/internal/where"
)

// shelf is the files of a table that are on one file system, in one format.
type shelf struct {
	// FileSystem is the root of their locations, such as hdfs://edge/.
	FileSystem string      `json:"fileSystem"`
	Format     tableFormat `json:"format"`
}

// tableSplit is the Spec of a split. Each piece has its partition's name as the folder of its file.
type tableSplit struct {
	shelf
	Pieces []json.RawMessage `json:"pieces"`
}

// partition is a folder to read. An unpartitioned table is one, without a name.
type partition struct {
	name, location string
	format         tableFormat
}

// byName reports whether Hive says where and how the files are read. With path, the job itself does.
func (r *reader) byName() bool { return r.JdbcURL != "" && len(r.Path) == 0 }

func (r *reader) validateByName() (err error) {
	r.FileType = fileTypeOf(r.FileType)
	for i := range r.Column {
		// Of a table, a bare word is a name.
		if c := &r.Column[i]; c.Name == "" && strings.Trim(c.Index, "0123456789*'\" ") != "" {
			c.Name = c.Index
			c.Index = ""
		}
	}
	r.picks, err = files.Picks(r.Column)
	switch {
	case err != nil:
		return err
	case r.Table == "" && r.Tables == nil:
		return engine.BadKey("table", "is required with jdbcUrl, unless there is path or tables")
	case r.Files != "" && len(r.Partition) > 0:
		return engine.BadKey("partition", "cannot go with files: put its values in the glob")
	case r.Tables == nil:
		err = r.parseName()
	}
	return cmp.Or(err, r.parseServer(), refuseWithTable(
		setting{"infer", r.Infer}, setting{"quoteEmpty", r.QuoteEmpty}, setting{"ignoreIndex", len(r.IgnoreIndex) > 0},
	))
}

func (r *reader) listTables(ctx context.Context, env *engine.Env) ([]string, error) {
	session, err := r.connectToHive(ctx, env, r.Reach)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.ListTables(ctx, r.database())
}

// database is where tables looks, or "" for the URL's.
func (r *reader) database() string {
	named, _ := hiveserver.ParseTableName(r.Table) // There may be none.
	return cmp.Or(r.Tables.Schema, named.Database)
}

func (r *reader) chooseTable(table string) {
	r.name = hiveserver.TableName{Database: r.database(), Table: table}
	r.Table = strings.TrimPrefix(r.name.Database+"."+table, ".")
}

func (r *reader) planByName(ctx context.Context, env *engine.Env, channels int) (*engine.Source, error) {
	session, err := r.connectToHive(ctx, env, r.Reach)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	table, err := session.DescribeTable(ctx, r.name)
	if err != nil {
		return nil, blame(err)
	}
	format, err := r.checkTable(table)
	if err != nil {
		return nil, err
	}
	src := &engine.Source{Tree: true, KeepTree: r.PreservePath}
	columns, err := r.planColumns(env, table, format, src)
	if err != nil {
		return nil, err
	}
	filter, err := r.planWhere(columns)
	if err != nil {
		return nil, err
	}
	if err := columns.checkReadable(format); err != nil {
		return nil, engine.BadKey("table", "%s %v", r.Table, err)
	}
	partitions := []partition{{location: cmp.Or(r.Files, table.Location), format: format}}
	if len(table.Keys) > 0 && r.Files == "" {
		partitions, err = r.choosePartitions(ctx, env, session, table, columns, filter, src)
	} else {
		_, err = r.fixedValues(table.Keys) // It refuses a partition of a table that has none.
	}
	if err != nil {
		return nil, err
	}
	src.Spec, _ = json.Marshal(columns) // Plain structs always encode.
	return src, r.planFiles(ctx, env, columns, partitions, channels, src)
}

// checkTable holds the table against the job's own keys.
func (r *reader) checkTable(table *hiveserver.Description) (tableFormat, error) {
	if err := r.checkPlain(table, "reader"); err != nil {
		return tableFormat{}, err
	}
	format, err := formatOf(table, table)
	if err != nil {
		return format, engine.BadKey("table", "%s %v", r.Table, err)
	}
	given := claims{
		fileType: r.FileType, escape: r.EscapeChar, delimiter: r.FieldDelimiter, null: r.NullFormat,
		encodingKey: "encoding", encoding: r.Encoding, headerKey: "skipHeader", header: r.SkipHeader,
	}
	return format, cmp.Or(given.check(r.Table, format), r.checkFileSystem(&r.Keys, table.Location))
}

// choosePartitions asks Hive only about those that the keys partition and where leave.
func (r *reader) choosePartitions(
	ctx context.Context, env *engine.Env, session *hiveserver.Session, table *hiveserver.Description,
	columns *tableColumns, filter *where.Filter, src *engine.Source,
) (partitions []partition, _ error) {
	fixed, err := r.fixedValues(table.Keys)
	if err != nil {
		return nil, err
	}
	all, err := session.ListPartitions(ctx, r.name)
	if err != nil {
		return nil, blame(err)
	}
	names := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !hasValues(table.Keys, name, fixed) })
	if len(names) == 0 && len(r.Partition) > 0 && !r.SuccessOnNoFile {
		return nil, engine.BadKey("partition", "%s has no such partition in Hive: correct it, or set successOnNoFile",
			r.Table)
	}
	if filter != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return !filter.MayMatch(columns.statsOf(name)) })
	}
	described, err := r.describePartitions(ctx, env, r.Reach, session, table, names)
	if err != nil {
		return nil, err
	}
	for i, own := range described {
		format, err := formatOf(table, own)
		if err == nil {
			err = columns.checkReadable(format)
		}
		if err != nil {
			return nil, engine.BadKey("table", "partition %s of %s %v", names[i], r.Table, err)
		}
		partitions = append(partitions, partition{name: names[i], location: own.Location, format: format})
	}
	src.Notes = append(src.Notes, fmt.Sprintf("partitions: %d of the %d that Hive has", len(names), len(all)))
	return partitions, nil
}

func hasValues(keys []hiveserver.Field, name string, fixed []*string) bool {
	for i, value := range valuesOf(keys, name) {
		if fixed[i] == nil {
			continue
		}
		if plain, _ := partitionValue(keys[i], value); plain != *fixed[i] {
			return false
		}
	}
	return true
}

// planFiles lists the partitions, and divides the files of each shelf among tasks.
func (r *reader) planFiles(
	ctx context.Context, env *engine.Env, columns *tableColumns, partitions []partition, channels int,
	src *engine.Source,
) error {
	var shelves []shelf
	onShelf := map[shelf][]partition{}
	for _, p := range partitions {
		_, dir := r.locate(&r.Keys, p.location)
		s := shelf{FileSystem: strings.TrimSuffix(p.location, dir) + "/", Format: p.format}
		if onShelf[s] == nil {
			shelves = append(shelves, s)
		}
		onShelf[s] = append(onShelf[s], p)
	}
	for _, s := range shelves {
		keys, _ := r.locate(&r.Keys, s.FileSystem)
		store, err := keys.Connect(ctx, env)
		if err != nil {
			return err
		}
		found, err := r.listPartitions(ctx, store, onShelf[s])
		if err == nil && len(found) > 0 {
			reading := files.Reading{Store: store, Decoder: r.decoderFor(columns, s.Format, ""), Pack: true}
			err = r.planShelf(ctx, env, reading, s, found, channels, src)
			probeLocally(keys, found, src)
		}
		store.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// probeLocally has the executors look for the first few files, if they are on local disks.
func probeLocally(keys *filesystem.Keys, found []storage.Info, src *engine.Source) {
	const probed = 8
	for i := 0; keys.Local() && i < min(len(found), probed); i++ {
		src.LocalFiles = append(src.LocalFiles, found[i].Path)
	}
}

// listPartitions takes a missing folder for an empty one, as Hive does.
func (r *reader) listPartitions(
	ctx context.Context, store storage.Store, partitions []partition,
) (found []storage.Info, _ error) {
	for _, p := range partitions {
		_, dir := r.locate(&r.Keys, p.location)
		own, _, err := find(ctx, store, dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range own {
			file.Folder = p.name
			if r.Files != "" {
				file.Folder = path.Dir(file.Path)
			}
			found = append(found, file)
		}
		if len(found) > storage.MaxFiles {
			return nil, engine.BadKey("table", "has more than %d files, the limit: read some partitions, with where",
				storage.MaxFiles)
		}
	}
	return found, nil
}

func (r *reader) planShelf(
	ctx context.Context, env *engine.Env, reading files.Reading, s shelf, found []storage.Info, channels int,
	src *engine.Source,
) (err error) {
	if reading.RangeBytes, err = r.Size(splitSizeProperty); err != nil {
		return err
	}
	own, err := reading.Plan(ctx, env, found, channels)
	if err != nil {
		return err
	}
	for _, split := range own.Splits {
		spec := tableSplit{shelf: s}
		if err := json.Unmarshal(split.Spec, &spec.Pieces); err != nil {
			return err
		}
		split.Spec, _ = json.Marshal(spec) // Plain structs always encode.
		split.Part = 0
		src.Splits = append(src.Splits, split)
	}
	src.Parts = 1
	src.Notes = append(src.Notes, own.Notes...)
	src.FirstFolder = cmp.Or(src.FirstFolder, found[0].Folder)
	return nil
}

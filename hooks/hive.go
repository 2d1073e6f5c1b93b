package hooks

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hivepath"
	"github.com/dray-sync/dray/internal/hiveserver"
)

// partitionsPerStatement keeps each within the metastore's patience.
const partitionsPerStatement = 100

var fieldName = regexp.MustCompile(`[^\s\[\]"',]+`)

type hiveHook struct {
	engine.HookOptions
	server
	Table          string   `json:"table" opts:"required,resolved" help:"The table, perhaps after its database and a dot."`
	Mode           string   `json:"mode" default:"add" enum:"add,repair,,fold" help:"add names each partition that the run wrote. repair runs MSCK REPAIR TABLE."`
	PartitionField []string `json:"partitionField" opts:"single,blank" help:"The table's partition columns. Hive is asked for them, so this only catches a mistake before any row moves."`
	CreateTable    bool     `json:"createTable" opts:"usual" help:"Creates a missing table as an external one, from the writer's columns, format and folders."`
	Evolve         bool     `json:"evolve" help:"Adds the columns that the writer's files have and the table lacks."`
	Statistics     bool     `json:"statistics" default:"true" help:"Sets the row count and size of each partition that the run wrote, for Hive's optimizer."`
	FileSystem     string   `json:"fileSystem" opts:"blank,resolved" help:"Hive's name for the writer's file system, such as hdfs://warehouse, if it is not defaultFS."`

	name   hiveserver.TableName
	quoted string
}

func (h *hiveHook) Validate() error {
	h.Limit = statementTimeout
	if _, err := hiveserver.ParseURL(h.JdbcURL); err != nil {
		return &engine.KeyError{Key: "jdbcUrl", Err: err}
	}
	name, err := hiveserver.ParseTableName(h.Table)
	if err != nil {
		return &engine.KeyError{Key: "table", Err: err}
	}
	h.name = name
	h.quoted = name.SQL()
	// The list may also come as one string that holds it.
	h.PartitionField = fieldName.FindAllString(strings.Join(h.PartitionField, ","), -1)
	return nil
}

func (h *hiveHook) Fits(target *engine.Target) error {
	if target.Cataloged && target.Missing {
		return nil // The writer plans again once it has made the table.
	}
	if _, err := h.createSQL(target); err != nil && h.CreateTable {
		return err
	}
	switch {
	case h.Mode == "repair":
	case target.Folder == "":
		return engine.BadKey("type", "hive adds the folders that a run writes, and this writer has none: use hdfswriter")
	case target.SampleFolder != "":
		if _, err := h.partitionOf(target.SampleFolder, h.PartitionField); err != nil {
			return &engine.KeyError{Key: "partitionField", Err: err}
		}
	}
	return nil
}

// partitionColumns reads the part of DESCRIBE that follows its heading. A missing table is a permanent error.
func (h *hiveHook) partitionColumns(ctx context.Context, session *hiveserver.Session) (columns []string, err error) {
	lines, err := session.FirstColumn(ctx, "DESCRIBE "+h.quoted)
	if engine.IsPermanent(err) {
		return nil, &engine.KeyError{Key: "table", Err: err}
	} else if err != nil {
		return nil, err
	}
	heading := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "# Partition Information") })
	for i := heading + 1; heading >= 0 && i < len(lines); i++ {
		if name := strings.TrimSpace(lines[i]); name != "" && name[0] != '#' {
			columns = append(columns, name)
		} else if columns != nil {
			break
		}
	}
	return columns, nil
}

func (h *hiveHook) checkPartitionField(columns []string) error {
	lower := func(names []string) []string {
		return slices.Sorted(strings.FieldsSeq(strings.ToLower(strings.Join(names, " "))))
	}
	if len(h.PartitionField) > 0 && !slices.Equal(lower(columns), lower(h.PartitionField)) {
		return engine.BadKey("partitionField", "lists %s, but %s is partitioned by (%s): correct one", strings.Join(h.PartitionField, ", "), h.Table, strings.Join(columns, ", "))
	}
	return nil
}

// locate gives a folder's file system as Hive knows it, and the steps of its path.
func (h *hiveHook) locate(folder string) (root string, steps []string) {
	scheme, rest, _ := strings.Cut(folder, "://")
	host, path, _ := strings.Cut(rest, "/")
	root = scheme + "://" + host
	switch {
	case h.FileSystem != "":
		root = strings.TrimSuffix(h.FileSystem, "/")
	case strings.HasSuffix(scheme, "webhdfs"):
		root = "" // Hive should reach its own cluster by RPC.
	case scheme == "s3":
		root = "s3a://" + host
	}
	return root, strings.Split(path, "/")
}

// hivePartition has a spec such as PARTITION (day='1'), unless it is a whole table. Its folder is the writer's URL.
type hivePartition struct{ spec, folder string }

// partitionOf names a folder's partition, whose own folder ends at the last of its levels.
func (h *hiveHook) partitionOf(folder string, columns []string) (hivePartition, error) {
	_, steps := h.locate(folder)
	deepest, values := 0, make([]string, len(columns))
	for i, column := range columns {
		for depth, step := range steps {
			if level, ok := hivepath.Parse(step); ok && strings.EqualFold(level.Name, column) && level.Value != "" {
				value, err := hiveserver.PartitionValue(level.Value)
				if err != nil {
					return hivePartition{}, err
				}
				values[i], deepest = hiveserver.Identifier(column)+"="+value, max(deepest, depth)
			}
		}
		if values[i] == "" {
			return hivePartition{}, fmt.Errorf("%s has no folder %s=…, which %s is partitioned by: put it in the writer's path or partitionBy", folder, column, h.Table)
		}
	}
	for range steps[min(deepest+1, len(steps)):] {
		folder = folder[:strings.LastIndexByte(folder, '/')]
	}
	return hivePartition{spec: "PARTITION (" + strings.Join(values, ", ") + ")", folder: folder}, nil
}

func (h *hiveHook) Check(ctx context.Context, env *engine.Env, target *engine.Target) (string, error) {
	if target.Cataloged && target.Missing {
		return "the writer creates " + h.Table, nil
	}
	session, err := h.connectToHive(ctx, env)
	if err != nil {
		return "", err
	}
	defer session.Close()
	columns, err := h.partitionColumns(ctx, session)
	if engine.IsPermanent(err) && h.CreateTable {
		sql, err := h.createSQL(target)
		return "the table is missing, and is made by: " + sql, err
	}
	if err == nil {
		err = h.checkReadsFiles(ctx, session)
	}
	altering := ""
	if err == nil {
		altering, err = h.evolveSQL(ctx, env, session, target, columns)
	}
	if altering != "" {
		altering = "; it is altered by: " + altering
	}
	switch err := cmp.Or(err, h.checkPartitionField(columns)); {
	case err != nil:
		return "", err
	case len(columns) == 0:
		return h.Table + " has no partitions, so there is nothing to " +
			"add" + altering, h.checkUnpartitioned(target.SampleFolder)
	case h.Mode == "add" && target.SampleFolder != "":
		if _, err := h.partitionOf(target.SampleFolder, columns); err != nil {
			return "", &engine.KeyError{Key: "table", Err: err}
		}
	}
	return fmt.Sprintf("Hive has %s, partitioned by %s%s", h.Table, strings.Join(columns, ", "), altering), nil
}

// checkUnpartitioned keeps a run from passing for visible when Hive will not see its folder.
func (h *hiveHook) checkUnpartitioned(folder string) error {
	if _, isPartition := hivepath.Parse(folder[strings.LastIndexByte(folder, '/')+1:]); isPartition {
		return engine.BadKey("table", "%s has no partition columns, but the run writes %s: name another table, or another path", h.Table, folder)
	}
	return nil
}

func (h *hiveHook) Call(ctx context.Context, env *engine.Env, call *engine.HookCall) error {
	session, err := h.connectToHive(ctx, env)
	if err != nil {
		return err
	}
	defer session.Close()
	columns, err := h.partitionColumns(ctx, session)
	if engine.IsPermanent(err) && h.CreateTable && call.Target != nil {
		sql, _ := h.createSQL(call.Target) // Fits has made it.
		if err = session.Exec(ctx, sql); err == nil {
			columns, err = h.partitionColumns(ctx, session)
		}
	}
	if err == nil {
		err = h.checkReadsFiles(ctx, session)
	}
	err = cmp.Or(err, h.checkPartitionField(columns))
	if err == nil {
		err = h.evolve(ctx, env, session, call.Target, columns)
	}
	switch {
	case err != nil:
		return err
	case len(columns) == 0:
		if err := h.checkUnpartitioned(append(call.Folders, call.Path)[0]); err != nil || call.Path == "" {
			return err
		}
		return h.setStatistics(ctx, env, session, call, []hivePartition{{folder: call.Path}})
	}
	written, err := h.partitionsOf(call, columns)
	if err != nil {
		return err
	}
	if err := h.add(ctx, session, written); err != nil {
		return err
	}
	return h.setStatistics(ctx, env, session, call, written)
}

// partitionsOf lists in order those that a run wrote. With repair, it leaves out the ones that it cannot name.
func (h *hiveHook) partitionsOf(call *engine.HookCall, columns []string) (written []hivePartition, _ error) {
	for _, folder := range call.Folders {
		p, err := h.partitionOf(folder, columns)
		if err == nil {
			written = append(written, p)
		} else if h.Mode != "repair" {
			return nil, &engine.KeyError{Key: "table", Err: err}
		}
	}
	// With no folder written below it, the path may be a whole partition itself.
	if p, err := h.partitionOf(call.Path, columns); err == nil && written == nil {
		written = []hivePartition{p}
	}
	slices.SortFunc(written, func(a, b hivePartition) int { return strings.Compare(a.folder, b.folder) })
	return slices.Compact(written), nil
}

func (h *hiveHook) add(ctx context.Context, session *hiveserver.Session, written []hivePartition) error {
	if h.Mode == "repair" {
		return session.Exec(ctx, "MSCK REPAIR TABLE "+h.quoted)
	}
	for batch := range slices.Chunk(written, partitionsPerStatement) {
		var clauses []string
		for _, p := range batch {
			root, steps := h.locate(p.folder)
			clauses = append(clauses, p.spec+" LOCATION "+hiveserver.Literal(root+"/"+strings.Join(steps, "/")))
		}
		if err := session.AddPartitions(ctx, h.quoted, clauses); err != nil {
			return err
		}
	}
	return nil
}

// NeedsFolders makes the hook an [engine.FolderHook].
func (*hiveHook) NeedsFolders() {}

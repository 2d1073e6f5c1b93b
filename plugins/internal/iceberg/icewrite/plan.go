package icewrite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/colnames"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetype"
)

// The columns that follow the source's own in a change log.
const (
	opColumn       = "dray_op"
	positionColumn = "dray_position"
)

// plan is a target's Spec: the table as the run's files are written for it.
type plan struct {
	UUID       string                `json:"uuid"`
	Schema     *iceberg.Schema       `json:"schema"`
	Spec       iceberg.PartitionSpec `json:"spec"`
	Properties properties            `json:"properties"`
	// Data is the folder of the data files.
	Data string `json:"data"`
	// Fields has the id of each column that is written.
	Fields []int `json:"fields"`
	// Key has the places among those of the columns by which rows are replaced.
	Key []int `json:"key,omitempty"`
	// Changes says that the rows are a change log, and Load that it starts anew with all of the source's rows.
	Changes bool `json:"changes,omitempty"`
	Load    bool `json:"load,omitempty"`
}

func planOf(target *engine.Target) (*plan, error) {
	var p plan
	return &p, engine.Permanent(json.Unmarshal(target.Spec, &p))
}

func (p *plan) columns() []iceberg.NestedField {
	fields := make([]iceberg.NestedField, len(p.Fields))
	for i, id := range p.Fields {
		fields[i], _ = p.Schema.FindFieldByID(id)
	}
	return fields
}

func (w *writer) Plan(ctx context.Context, env *engine.Env, src *engine.Source) (*engine.Target, error) {
	catalog, err := w.Connect(ctx, env)
	if err != nil {
		return nil, err
	}
	defer catalog.Close()
	table, d, err := w.define(ctx, env, catalog, src)
	if err != nil {
		return nil, err
	}
	columns, err := w.pick(env, d.schema, ownColumns(src))
	if err != nil {
		return nil, err
	}
	target := &engine.Target{
		Star: w.Column == nil, Delivery: engine.Staged, Identity: w.Identity(env), Missing: table == nil,
		Empty: table == nil || isEmpty(table), Alterations: d.alterations,
		Unwritten: colnames.Unpaired(namesOf(d.schema.Fields()), namesOf(columns)),
	}
	target.Schema, err = icetype.Schema(columns)
	if err != nil || env.Verifying {
		return target, err
	}
	p := &plan{Schema: d.schema, Spec: d.spec, Properties: maps.Clone(w.TableProperties)}
	for _, f := range columns {
		p.Fields = append(p.Fields, f.ID)
	}
	if err := w.planKey(env, src, p); err != nil {
		return nil, err
	}
	version := w.TableProperties["format-version"]
	if table == nil && version != "" && version != "2" && (version != "1" || p.Key != nil) {
		return nil, engine.BadKey("tableProperties", "format-version must be 2, or 1 if no row is replaced by its key")
	}
	if table != nil {
		if err := w.planTable(ctx, env, catalog, table, src, p); err != nil {
			return nil, err
		}
	}
	if err := w.checkPlan(env, p, target); err != nil {
		return nil, err
	}
	if p.Changes {
		target.Schema = append(target.Schema,
			engine.Field{Name: opColumn, Kind: engine.Text}, engine.Field{Name: positionColumn, Kind: engine.Int64})
	}
	target.Upserts = p.Key != nil
	target.Notes = w.notes(p)
	if dir, isLocal := localPath(p.Data); isLocal {
		target.LocalDirs = []string{dir}
	}
	target.Spec, err = json.Marshal(p)
	return target, err
}

func isEmpty(table *icetable.Table) bool {
	return table.Current() == nil || table.Current().Summary["total-records"] == "0"
}

func localPath(location string) (string, bool) {
	path := strings.TrimPrefix(strings.TrimPrefix(location, "file:"), "//")
	return path, strings.HasPrefix(location, "file:")
}

// pick gives the table's columns that the job writes, in the order of the rows.
func (w *writer) pick(env *engine.Env, schema *iceberg.Schema, source engine.Schema) ([]iceberg.NestedField, error) {
	all := schema.Fields()
	if w.Column == nil && env.Match != engine.MatchName {
		return all, nil
	}
	index := colnames.NewIndex(namesOf(all))
	var picked []iceberg.NestedField
	for i := 0; w.Column == nil && i < len(source); i++ {
		if at := index.Find(source[i].Name); at >= 0 {
			picked = append(picked, all[at])
		}
	}
	for _, c := range w.Column {
		at := index.Find(c.Name)
		if at < 0 {
			return nil, engine.BadKey("column", `%s has no column %s%s: leave it out, or set "evolve": true`,
				w.Table, c.Name, suggest.Hint(c.Name, namesOf(all)))
		}
		picked = append(picked, all[at])
	}
	if len(picked) == 0 || len(slices.Compact(slices.Sorted(slices.Values(namesOf(picked))))) < len(picked) {
		return nil, engine.BadKey("column", "must come to at least one column of %s, and to each once: it has %.300s",
			w.Table, strings.Join(namesOf(all), ", "))
	}
	return picked, nil
}

// planKey finds the columns by which rows are replaced.
func (w *writer) planKey(env *engine.Env, src *engine.Source, p *plan) error {
	columns := p.columns()
	names := w.key
	switch {
	case src.ChangeLog != nil:
		p.Changes = true
		p.Load = isFirstLoad(src) || src.ChangeLog.Truncation != 0
		for i, f := range columns {
			if sourceOf(env, ownColumns(src), i, f.Name).Key > 0 {
				names = append(names, f.Name)
			}
		}
		if len(names) < len(src.Schema.PrimaryKey()) {
			return engine.BadKey("column", "must have all of the source's primary key, by which its changes go")
		}
	case !w.upserts:
		return nil
	case names == nil:
		for _, id := range p.Schema.IdentifierFieldIDs {
			name, _ := p.Schema.FindColumnName(id)
			names = append(names, name)
		}
	}
	if names == nil {
		return engine.BadKey("writeMode", `%s has no identifier fields to upsert on: name the key, as in "update (id)"`,
			w.Table)
	}
	for _, name := range names {
		at := colnames.NewIndex(namesOf(columns)).Find(name)
		if at < 0 {
			return engine.BadKey("writeMode", "the key has %s, which the job does not write: list it in column", name)
		}
		if !canIdentify(columns[at].Type) {
			return engine.BadKey("writeMode", "%s is a %s, which cannot be part of a key: choose another column",
				name, columns[at].Type)
		}
		p.Key = append(p.Key, at)
	}
	return nil
}

func isFirstLoad(src *engine.Source) bool {
	for _, mark := range src.Marks {
		if mark.From != nil {
			return false
		}
	}
	return src.ChangeLog != nil
}

func canIdentify(t iceberg.Type) bool {
	kind := icetype.Kind(t)
	return icetype.Form(t) == "" && kind != engine.Float32 && kind != engine.Float64
}

// planTable adds to a plan, and checks, what only a table that exists can tell.
func (w *writer) planTable(
	ctx context.Context, env *engine.Env, catalog *icetable.Catalog, table *icetable.Table, src *engine.Source, p *plan,
) error {
	p.UUID = table.UUID
	p.Properties = maps.Clone(table.Properties)
	maps.DeleteFunc(p.Properties, func(name, _ string) bool { return !isWritingProperty(name) })
	p.Data = strings.TrimRight(cmp.Or(table.Properties["write.data.path"], table.Location+"/data"), "/")
	if _, _, err := catalog.Files().Store(ctx, p.Data); err != nil {
		return err
	}
	switch {
	case p.Key != nil && table.FormatVersion < 2:
		return needsVersion2(w.Table)
	case isFirstLoad(src) && !isEmpty(table) && w.Overwrite == nil:
		return engine.BadKey("table", `%s has rows, which the stream's first load would replace: `+
			`set "overwrite": true if that is meant`, w.Table)
	}
	if asked, err := specOf(w.partitions, p.Schema); w.partitions != nil && (err != nil || !isLike(asked, p.Spec)) {
		if w.overwritesPartitions() {
			return engine.BadKey("partitionBy", "%s is %s, so other partitions would be replaced than these: "+
				"alter the table, or remove partitionBy", w.Table, describeSpec(p))
		}
		env.Warnf("partitionBy is passed over, since %s exists and is %s", w.Table, describeSpec(p))
	}
	if !w.overwritesPartitions() || table.Current() == nil {
		return nil
	}
	manifests, err := catalog.Files().Manifests(ctx, table.Current())
	if err != nil {
		return err
	}
	return checkOneSpec(manifests, p.Spec)
}

func needsVersion2(name string) error {
	return engine.BadKey("table", "%s has format version 1, in which single rows cannot be deleted: "+
		"set its property format-version to 2", name)
}

func (w *writer) checkPlan(env *engine.Env, p *plan, target *engine.Target) error {
	for _, f := range p.Schema.Fields() {
		if f.Required && !slices.Contains(p.Fields, f.ID) {
			return engine.BadKey("column", `%s is required, and the job does not write it: write it, `+
				`or set "evolve": true to allow NULL`, f.Name)
		}
	}
	if unwritten := strings.Join(target.Unwritten, ", "); p.Key != nil && unwritten != "" {
		if !w.Evolve {
			return engine.BadKey("column", `a row is replaced as a whole, so it would lose its %.300s: write those `+
				`too, or set "evolve": true to have NULL there`, unwritten)
		}
		env.Warnf("the rows that are replaced get NULL for %.300s, which the job does not write", unwritten)
	}
	if _, err := layoutOf(p.columns()); err != nil {
		return err
	}
	if _, err := newPartitioner(p); err != nil {
		return err
	}
	if _, err := p.Properties.fileSettings(p.Schema); err != nil {
		return err
	}
	_, err := w.filter(env, target.Schema)
	return err
}

func (w *writer) notes(p *plan) []string {
	var key []string
	for _, at := range p.Key {
		key = append(key, p.columns()[at].Name)
	}
	does := "is appended to"
	switch {
	case w.overwritesAll() || p.Load:
		does = "has all its rows replaced"
	case w.overwritesPartitions():
		does = "has the written partitions replaced"
	case w.condition != nil:
		does = "has its rows replaced where " + w.Overwrite.Where
	case key != nil:
		does = "has rows replaced by " + strings.Join(key, ", ")
	}
	return []string{fmt.Sprintf("%s is %s, and %s in one snapshot", w.Table, describeSpec(p), does)}
}

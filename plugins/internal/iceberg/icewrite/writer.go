// Package icewrite is icebergwriter. Its tasks stage Parquet files, and its commit makes one snapshot of them.
//
// Rows are replaced through position deletes alone, which every engine reads. The commit finds the positions, against
// the very snapshot that it follows, so it needs no other validation when another writer gets in first.
package icewrite

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/where"
)

// Writers lists icebergwriter.
func Writers() []engine.Plugin[engine.Writer] {
	return []engine.Plugin[engine.Writer]{{
		Name:    "icebergwriter",
		Summary: "Appends to, overwrites or upserts into an Iceberg table, in one snapshot a run.",
		New:     func() engine.Writer { return &writer{} },
		Systems: icetable.Systems(),
	}}
}

type writer struct {
	icetable.Keys
	Column          []column          `json:"column" opts:"single" example:"[\"*\"]" help:"The columns to write. By default, or with *, all."`
	WriteMode       string            `json:"writeMode" opts:"blank,usual" default:"append" help:"append; upsert, which replaces rows by the table's identifier fields; or \"update (id)\", which does so by these columns."`
	Overwrite       *overwrite        `json:"overwrite" alters:"*" help:"Replaces the table's rows in one step: readers see the old ones until they see all the new ones."`
	CreateTable     bool              `json:"createTable" opts:"usual" help:"Creates a missing table from the reader's columns, with their NOT NULL, and their primary key as its identifier fields."`
	PartitionBy     []string          `json:"partitionBy" opts:"single" help:"How a new table is partitioned: by a column, year(c), month(c), day(c), hour(c), bucket(16, c) or truncate(4, c)."`
	Location        string            `json:"location" opts:"blank,resolved" help:"Where a new table's files go. By default, the catalog says."`
	TableProperties map[string]string `json:"tableProperties" help:"The properties of a new table, such as write.parquet.compression-codec."`
	Evolve          bool              `json:"evolve" help:"Adds the source's new columns to the table, widens those that Iceberg can, and allows NULL where the source does. It never drops or narrows one."`

	upserts bool
	// key has the columns that writeMode lists.
	key        []string
	partitions []partitionTerm
	condition  *where.Condition
	// mergesChanges says that the rows are a change log.
	mergesChanges bool
}

type column struct {
	Name string `json:"name" opts:"required,shorthand" help:"The column's name."`
	Type string `json:"type" opts:"blank" help:"The type with which it is created or added, such as long, decimal(18,4), timestamptz or array<string>. By default, the one that holds the source's values."`
}

type overwrite struct {
	Enabled    *bool  `json:"enabled" opts:"shorthand" help:"A bare true or false in place of the object means this key."`
	Partitions bool   `json:"partitions" help:"Replaces only the partitions that the run has a row for."`
	Where      string `json:"where" opts:"blank" help:"A condition for the rows that are replaced. A new row that does not meet it is dirty."`
}

var (
	_ engine.Committer    = (*writer)(nil)
	_ engine.Declarer     = (*writer)(nil)
	_ engine.Maker        = (*writer)(nil)
	_ engine.ReadBacker   = (*writer)(nil)
	_ engine.ChangeMerger = (*writer)(nil)
)

func (w *writer) Validate() error {
	if err := w.Check(); err != nil {
		return err
	}
	if err := w.checkColumns(); err != nil {
		return err
	}
	if err := w.parseMode(); err != nil {
		return err
	}
	for _, text := range w.PartitionBy {
		term, err := parsePartitionTerm(text)
		if err != nil {
			return &engine.KeyError{Key: "partitionBy", Err: err}
		}
		w.partitions = append(w.partitions, term)
	}
	return w.parseOverwrite()
}

func (w *writer) checkColumns() error {
	if len(w.Column) == 1 && w.Column[0] == (column{Name: "*"}) {
		w.Column = nil
	}
	seen := map[string]bool{}
	for _, c := range w.Column {
		if c.Name == "*" || seen[c.Name] {
			return engine.BadKey("column", "has %q beside others of its kind: list each column once, or only *", c.Name)
		}
		seen[c.Name] = true
		if _, err := parseType(cmp.Or(c.Type, "string")); err != nil {
			return engine.BadKey("column", "%s: %w", c.Name, err)
		}
	}
	return nil
}

var updateMode = lazy.Regexp(`(?i)^(?:update|upsert)\s*\((.+)\)$`)

func (w *writer) parseMode() error {
	mode := strings.TrimSpace(w.WriteMode)
	listed := updateMode().FindStringSubmatch(mode)
	switch {
	case slices.Contains([]string{"append", "insert"}, strings.ToLower(mode)):
	case slices.Contains([]string{"upsert", "update", "replace"}, strings.ToLower(mode)):
		w.upserts = true
	case listed != nil:
		w.upserts = true
		for name := range strings.SplitSeq(listed[1], ",") {
			w.key = append(w.key, unquote(name))
		}
	default:
		return engine.BadKey("writeMode", `%.40q is not valid: use "append", "upsert" or "update (id)", `+
			`or set "overwrite": true`, mode)
	}
	return nil
}

func unquote(name string) string { return strings.Trim(strings.TrimSpace(name), "`\"") }

func (w *writer) parseOverwrite() (err error) {
	if w.Overwrite != nil && !*cmp.Or(w.Overwrite.Enabled, new(true)) {
		w.Overwrite = nil
	}
	switch o := w.Overwrite; {
	case o == nil:
		return nil
	case w.upserts:
		return engine.BadKey("overwrite", "cannot go with a writeMode that upserts: remove one of them")
	case o.Where == "":
		return nil
	case o.Partitions:
		return engine.BadKey("overwrite.where", "cannot go with overwrite.partitions: remove one of them")
	}
	w.condition, err = where.Parse(w.Overwrite.Where)
	if err != nil {
		return &engine.KeyError{Key: "overwrite.where", Err: err}
	}
	return nil
}

func (w *writer) overwritesPartitions() bool { return w.Overwrite != nil && w.Overwrite.Partitions }

func (w *writer) overwritesAll() bool {
	return w.Overwrite != nil && !w.Overwrite.Partitions && w.condition == nil && !w.mergesChanges
}

func (w *writer) Creates() bool { return w.CreateTable }

func (w *writer) Evolves() bool { return w.Evolve }

func (w *writer) Effects() engine.Effects {
	effects := engine.Effects{Upserts: w.upserts || w.mergesChanges}
	switch {
	case w.overwritesAll():
		effects.Clears = engine.ClearsTarget
	case w.overwritesPartitions():
		effects.Clears = engine.ClearsPartitions
	case w.condition != nil:
		effects.Clears = engine.ClearsByStatement
	default:
		return effects
	}
	effects.ClearedBy = "overwrite"
	effects.Supersedes = w.overwritesAll()
	return effects
}

// TakesChangeLog makes the writer an [engine.ChangeLogger].
func (*writer) TakesChangeLog() {}

func (w *writer) MergeChanges() error {
	w.mergesChanges = true
	switch {
	case w.key != nil:
		return engine.BadKey("writeMode", "cannot name a key with the reader's changes, which go by the source's "+
			"primary key: remove it")
	case w.overwritesPartitions() || w.condition != nil:
		return engine.BadKey("overwrite", "can only be true with the reader's changes, where it lets the first load "+
			"replace the table's rows")
	}
	return nil
}

func (w *writer) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	parameter := engine.Object{"column": scope.Target.Schema.Names()}
	inherit.Keys(parameter, inherit.KeysOf[icetable.Keys]()...)
	condition := scope.Where
	if condition == "" && w.condition != nil {
		condition = w.Overwrite.Where
	}
	if condition != "" {
		parameter["where"] = condition
	}
	return engine.ReadBack{Reader: "icebergreader", Parameter: parameter}, nil
}

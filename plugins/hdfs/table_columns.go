package hdfs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hivepath"
	"github.com/dray-sync/dray/internal/hiveserver"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/where"
)

// tableColumns is the Source.Spec of a table that is read by name.
type tableColumns struct {
	// All has the table's columns: the Stored ones of the files, and then those that it is partitioned by.
	All    engine.Schema `json:"all"`
	Stored int           `json:"stored"`
	// Read has the column of All for each of the source's, or -1 for a constant of the job.
	Read []int `json:"read"`
	// Where is the job's condition, if any, and Tested lists the columns of All that it looks at.
	Where  string `json:"where,omitempty"`
	Tested []int  `json:"tested,omitempty"`
}

// planColumns sets the source's schema.
func (r *reader) planColumns(
	env *engine.Env, table *hiveserver.Description, format tableFormat, src *engine.Source,
) (_ *tableColumns, err error) {
	fields := slices.Concat(table.Columns, table.Keys)
	c := &tableColumns{Stored: len(table.Columns)}
	for i, field := range fields {
		own := engine.Field{Name: field.Name, Native: field.Type}
		if t, err := hive.Parse(field.Type); err == nil {
			own = hive.Column{Name: field.Name, Type: t}.Field()
		}
		// Parquet's timestamps are instants, as they are to a job with a path.
		if own.Kind == engine.Timestamp && format.FileType == "parquet" && i < c.Stored && !r.ParquetUtcTimestamp {
			own.Kind = engine.Instant
		}
		c.All = append(c.All, own)
	}
	picks := r.picks
	src.Star = picks == nil
	for i := 0; src.Star && i < len(fields); i++ {
		picks = append(picks, files.Pick{Field: i})
	}
	if src.Schema, err = files.SchemaOf(picks, env.Formats); err != nil {
		return nil, err
	}
	for i, p := range picks {
		at, err := r.findPick(fmt.Sprintf("column[%d]", i), p, fields)
		if err != nil {
			return nil, err
		}
		c.Read = append(c.Read, at)
		if at >= 0 && p.Type == "" {
			src.Schema[i] = c.All[at]
		}
		if at >= 0 {
			src.Schema[i].Name = cmp.Or(p.Name, c.All[at].Name)
		}
	}
	for i, field := range fields {
		if env.Verifying && !slices.Contains(c.Read, i) {
			src.Unread = append(src.Unread, field.Name)
		}
	}
	return c, nil
}

func (r *reader) findPick(key string, p files.Pick, fields []hiveserver.Field) (int, error) {
	switch {
	case p.Field >= len(fields):
		return 0, engine.BadKey(key, "asks for index %d, but %s has %d columns", p.Field, r.Table, len(fields))
	case !p.IsByName():
		return p.Field, nil
	}
	at := fieldNamed(fields, p.Name)
	if at < 0 {
		return 0, noSuchColumn(key, r.Table, p.Name, fields)
	}
	return at, nil
}

func (c *tableColumns) checkReadable(format tableFormat) error {
	for _, at := range slices.Concat(c.Read, c.Tested) {
		if at < 0 {
			continue
		}
		field := c.All[at]
		if t, err := hive.Parse(field.Native); err != nil || t.Nested() && format.FileType == "text" {
			return fmt.Errorf("has column %s as %.80s, which Dray does not read from %s: list the others in column",
				field.Name, field.Native, format.FileType)
		}
	}
	return nil
}

// valueIn gives a partition column's value in a partition's name, or nil for NULL.
func (c *tableColumns) valueIn(partition string, column int) *string {
	value, found := hivepath.Find(partition, c.All[column].Name)
	if !found || value == hivepath.Null {
		return nil
	}
	return &value
}

// statsOf tells a filter what a partition's name says of its rows.
func (c *tableColumns) statsOf(partition string) func(column int) where.Stats {
	return func(column int) where.Stats {
		if column < c.Stored {
			return where.Stats{}
		}
		key := hiveserver.Field{Name: c.All[column].Name, Type: c.All[column].Native}
		value, err := keyColumn(key, *cmp.Or(c.valueIn(partition, column), new(hivepath.Null)))
		if err != nil {
			return where.Stats{}
		}
		return where.Exactly(&value, 0)
	}
}

package sqlwrite

import (
	"context"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

var keyedMode = lazy.Regexp(`(?is)^(?:(?:update|upsert)\s*\((.+)\)|upsert)$`)

// IsUpsert reports whether a writeMode starts with upsert, which means the same in every database.
func IsUpsert(mode string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(mode)), "upsert")
}

// WithMode adds a writeMode to a dialect: insert, upsert, or either of upsert and update with a list of keys.
func (d Dialect) WithMode(mode string) (Dialect, error) {
	mode = strings.TrimSpace(mode)
	m := keyedMode().FindStringSubmatch(mode)
	switch {
	case m != nil && m[1] != "":
		d.Keys = strings.Split(m[1], ",")
	case m != nil:
		d.ByPrimaryKey = true
	case !strings.EqualFold(mode, "insert"):
		return d, engine.BadKey("writeMode",
			`%.40q is not valid: use "insert", "upsert", or "update (id)" with the columns of a unique key`, mode)
	}
	return d, nil
}

// upsertKeys gives the columns on which rows are upserted into a table, or nil if they are inserted.
func (w *Writer) upsertKeys(ctx context.Context, s Session, table string) ([]string, error) {
	if !w.dialect.ByPrimaryKey {
		return w.dialect.Keys, nil
	}
	catalog, err := sqlconn.LookUp(ctx, s, table)
	if err != nil {
		return nil, err
	}
	keys := s.Naming().QuoteAll(catalog.PrimaryKey())
	// A table that is missing has an error of its own.
	if keys == nil && catalog.Columns != nil {
		return nil, noKeyToUpsertOn(table)
	}
	return keys, nil
}

func noKeyToUpsertOn(table string) error {
	return engine.BadKey("writeMode",
		`%s has no primary key to upsert on: name the columns that tell rows apart, as in "upsert (id)"`, table)
}

// checkNewKey refuses to create a table that the job could then not upsert into.
func (w *Writer) checkNewKey(naming sqlconn.Naming, fields engine.Schema) error {
	if w.dialect.ByPrimaryKey && fields.PrimaryKey() == nil {
		return noKeyToUpsertOn("the source, and so the new table,")
	}
	_, err := PickKeys(fields.Names(), w.dialect.Keys, naming)
	return err
}

// PickKeys gives the places of the keys among the written columns.
func PickKeys(written, keys []string, naming sqlconn.Naming) (places []int, _ error) {
	for _, key := range keys {
		at := slices.IndexFunc(written, func(name string) bool { return naming.Same(key, name) })
		if at < 0 {
			key = strings.TrimSpace(key)
			return nil, engine.BadKey("writeMode", "the key %s is not among the columns that are written%s",
				key, suggest.Hint(key, written))
		}
		places = append(places, at)
	}
	return places, nil
}

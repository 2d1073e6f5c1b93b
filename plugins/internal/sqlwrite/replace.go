package sqlwrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Replacing has the keys that "overwrite" and "mirror" share.
type Replacing struct {
	Enabled *bool  `json:"enabled" opts:"shorthand" help:"A bare true or false in place of the object means this key."`
	Where   string `json:"where" opts:"blank" help:"A condition for the rows that are replaced. A new row that does not meet it is dirty."`
}

// Overwrite has the keys of a writer's "overwrite".
type Overwrite struct {
	Replacing
	Lock bool `json:"lock" help:"Lets PostgreSQL build the table's indexes after its rows, which is faster. Readers wait meanwhile."`
}

// Mirror has the keys of a writer's "mirror".
type Mirror struct {
	Replacing
	MaxDelete *float64 `json:"maxDelete" help:"The largest share of the target's rows that a run may delete, from 0 to 1. The default is 0.5."`
}

const usualMaxDelete = 0.5

func (r Replacing) isOn() bool { return *cmp.Or(r.Enabled, new(true)) }

func (o *Overwrite) isOn() bool { return o != nil && o.Replacing.isOn() }

func (w *Writer) mirrors() bool { return w.Mirror != nil && w.Mirror.isOn() }

// replacing gives the key by which the job replaces the table's rows, or "", and the condition for those rows.
func (w *Writer) replacing() (key, where string) {
	switch {
	case w.mirrors():
		return "mirror", w.Mirror.Where
	case w.Overwrite.isOn():
		return "overwrite", w.Overwrite.Where
	}
	return "", ""
}

// checkReplacing refuses the keys that contradict overwrite and mirror.
func (w *Writer) checkReplacing() error {
	key, _ := w.replacing()
	removing := slices.IndexFunc(w.PreSQL, w.removesRows)
	switch {
	case key == "":
	case w.mirrors() && w.Overwrite.isOn():
		return engine.BadKey(key,
			"cannot go with overwrite: keep mirror to write only what differs, or overwrite to write all")
	case w.mayLock() && w.Overwrite.Where != "":
		return engine.BadKey("overwrite.lock", "cannot go with where, since it empties the whole table: remove one")
	case len(w.tables) > 1:
		return engine.BadKey(key, "changes one table in one step, and connection names %d: give each a content entry",
			len(w.tables))
	case w.CommitEvery > 0:
		return engine.BadKey(key, "cannot go with commitEvery, since all rows land in one step: remove commitEvery")
	case !w.Ledger:
		return engine.BadKey(key,
			`cannot go with "ledger": false, since only the ledger tells whether its step was taken`)
	case removing >= 0:
		return engine.BadKey(key,
			"cannot go with preSql[%d], which removes the table's rows before the new ones are there: "+
				"remove that statement", removing)
	case w.mirrors() && (w.maxDelete() < 0 || w.maxDelete() > 1):
		return engine.BadKey("mirror.maxDelete", "must be a share from 0 to 1")
	}
	return nil
}

func (w *Writer) maxDelete() float64 { return *cmp.Or(w.Mirror.MaxDelete, new(usualMaxDelete)) }

// Repair makes a Writer an [engine.Repairer].
func (w *Writer) Repair(where string) error {
	mirror := *cmp.Or(w.Mirror, &Mirror{})
	_, own := w.replacing()
	mirror.Enabled, mirror.Where = nil, cmp.Or(where, own)
	w.Mirror, w.Overwrite = &mirror, nil
	w.PreSQL, w.PostSQL, w.CommitEvery = nil, nil, 0
	return w.checkReplacing()
}

// way is how staged rows get into the table.
type way string

const (
	// byRefilling deletes the old rows and inserts the new ones.
	byRefilling way = "refill"
	// byMerging inserts, updates and deletes by key, so that a row which stays is never deleted.
	byMerging way = "merge"
	// bySwapping gives the stage the table's name.
	bySwapping way = "swap"
)

// replacement is the part of a plan that says how the table's rows are replaced.
type replacement struct {
	Way way `json:"way"`
	// Key has the places, among the written columns, of those that tell rows apart.
	Key []int `json:"key,omitempty"`
	// Distinct says that the source cannot have the table's primary key twice.
	Distinct bool `json:"distinct,omitempty"`
	// DeleteLast says that rows refer to others of the same table.
	DeleteLast bool `json:"deleteLast,omitempty"`
	// Locks says that refilling first tries a [Rebuilder].
	Locks bool `json:"locks,omitempty"`
}

// planReplacing chooses the way for a table that the plan has described.
func (w *Writer) planReplacing(
	ctx context.Context, env *engine.Env, s Session, plan *spec, src *engine.Source, result *engine.Target,
) error {
	key, where := w.replacing()
	t := w.planned(*plan)[0]
	name := t.sql(env, s.Naming())
	if plan.Partial || plan.Ledgers[0] == "" {
		return engine.BadKey(key, "needs a table with transactions, and a login that may create tables beside it, "+
			"so that %s changes in one step", t.name)
	}
	columns := s.Naming().QuoteAll(result.Schema.Names())
	if where != "" {
		written := "(SELECT " + strings.Join(columns, ", ") + " FROM " + name + " WHERE 1 = 0) dray_rows"
		if _, err := s.Query(ctx, "SELECT 1 FROM "+written+" WHERE "+enclosed(where)); err != nil {
			return sqlconn.Blame(key+".where",
				fmt.Errorf("%w: it must be a condition on the columns that the job writes", err))
		}
	}
	catalog, err := sqlconn.LookUp(ctx, s, name)
	if err != nil {
		return err
	}
	primary := primaryKeyAmong(catalog, result.Schema)
	r := &replacement{Way: byRefilling, Key: primary}
	if w.dialect.Keys != nil {
		r.Key, err = Pick(t.name, result.Schema.Names(), w.dialect.Keys, s.Naming().Same)
		if err != nil {
			return err
		}
	}
	r.Distinct = primary != nil && w.dialect.Keys == nil && src.Parts == 1 &&
		slices.Equal(primary, src.Schema.PrimaryKey())
	// Where the dialect cannot tell, other tables may refer to this one.
	ties := Ties{Referenced: r.Key != nil}
	if stager, ok := s.(Stager); ok {
		ties, err = stager.Ties(ctx, name)
	}
	switch {
	case err != nil:
		return err
	case r.Key != nil && (w.mirrors() || ties.Referenced):
		r.Way, r.DeleteLast = byMerging, ties.RefersToItself
	case ties.Referenced:
		return engine.BadKey(key,
			"foreign keys refer to the rows of %s, which would all be deleted: write its primary key, "+
				"so that the rows which stay can be updated", t.name)
	case ties.Swappable && where == "" && !w.mirrors():
		r.Way = bySwapping
	}
	if w.mirrors() && r.Key == nil {
		env.Warnf("%s has no primary key among the written columns, so mirror writes all its rows anew", t.name)
	} else if w.mirrors() {
		result.MirroredBy = r.Key
	}
	r.Locks, err = w.planRebuilding(ctx, env, s, name)
	if err != nil {
		return err
	}
	plan.Replacement = r
	result.Notes = append(result.Notes, "rows go to a table beside it first, and then in one step "+map[way]string{
		byRefilling: "take the place of the old ones", byMerging: "are merged in by key",
		bySwapping: "that table takes its place",
	}[r.Way])
	if r.Locks {
		result.Notes = append(result.Notes, "that step locks readers out, and builds the indexes anew")
	}
	return nil
}

// primaryKeyAmong gives the places of the primary key's columns, or nil unless all are written.
func primaryKeyAmong(table sqlconn.Table, written engine.Schema) (key []int) {
	for _, name := range table.PrimaryKey() {
		key = append(key, slices.Index(written.Names(), name))
	}
	if slices.Contains(key, -1) {
		return nil
	}
	return key
}

// enclosed ends the user's condition with a line break, in case it ends in a comment.
func enclosed(condition string) string { return "(" + condition + "\n)" }

package mongodb

import (
	"context"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/lookback"
)

// rereadBytes keeps a split's Spec within its bound.
const rereadBytes = 32 << 10

// window is what one run of an incremental job reads.
type window struct {
	filter bson.Raw
	// start matches what lies past the watermark and its overlap. It is nil on a first run.
	start bson.Raw
	// rereads find the documents that earlier runs found dirty.
	rereads []bson.Raw
}

// narrowing is the filter, unless that matches nearly all.
func (w window) narrowing() bson.Raw {
	if w.start == nil {
		return nil
	}
	return w.filter
}

func (r *reader) Increments() *engine.Increments { return r.Incremental }

func (r *reader) validateIncremental() error {
	switch keys := r.Incremental; {
	case keys == nil:
	case keys.Key != "" && keys.Key != idField:
		return engine.BadKey("incremental.key", "can only be _id: remove it")
	case strings.ContainsAny(keys.Column, "$\x00"):
		return engine.BadKey("incremental.column", "must name a field, without a $")
	case r.ReadPreference != "primary":
		return engine.BadKey("readPreference", "must be primary with incremental, "+
			"since a member that lags would have the watermark pass over documents")
	}
	return nil
}

// sourceName is what the watermark is kept under. All that selects other documents is in it.
func (r *reader) sourceName(env *engine.Env) string {
	name := fmt.Sprintf("%s %s of %s", env.Part, r.Incremental.Column, r.identity())
	if !isEmpty(r.query) {
		name += " where " + shown(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: r.query})
	}
	return strings.TrimSpace(name)
}

// planIncrement gives the window, which ends at the largest value that the source has now.
func (r *reader) planIncrement(
	ctx context.Context, env *engine.Env, collection *mongo.Collection, src *engine.Source,
) (w window, _ error) {
	field, name := r.Incremental.Column, r.sourceName(env)
	mark := lookback.Stored(env, name)
	// An empty watermark means none, so empty text counts as no value.
	valued := where(field, "$nin", bson.A{nil, ""})
	largest, err := r.largestOfOneType(ctx, env, collection, valued)
	if err != nil {
		return w, err
	}
	end := largest
	if mark.From != nil {
		w.start = valued
	}
	if !largest.IsZero() && mark.To != "" {
		if w.start, end, err = r.past(ctx, collection, mark.To, largest); err != nil {
			return w, err
		}
	}
	w.filter = where(idField, "$in", bson.A{})
	if !end.IsZero() {
		if mark.To, err = watermarkOf(end); err != nil {
			return w, err
		}
		w.filter = allOf(w.start, where(field, "$lte", end))
	}
	if mark.From == nil {
		w.filter = encode(doc("$or", []bson.Raw{w.filter, where(field, "$in", bson.A{nil, ""})}))
	}
	lookback.Record(src, name, mark, r.namespace(), field)

	backlog := engine.Backlog{Columns: []string{idField}, Kinds: []engine.Kind{engine.Text}}
	if earlier := env.Backlogs[name]; w.start != nil && backlog.SameKey(earlier) {
		backlog.Keys = earlier.Keys
	}
	src.Rereads = []engine.Reread{{Source: name, Backlog: backlog}}
	w.rereads, err = rereadsOf(backlog.Keys, w.start)
	return w, err
}

// past gives the start of the window after a watermark, and its end, which is never before the watermark.
func (r *reader) past(
	ctx context.Context, collection *mongo.Collection, watermark string, like bson.RawValue,
) (start bson.Raw, end bson.RawValue, _ error) {
	field := r.Incremental.Column
	from, ok := parseWatermark(watermark, bracketOf(like))
	if !ok {
		example, _ := watermarkOf(like)
		return nil, end, engine.BadKey("incremental.column",
			"the watermark %.40q is not a value such as %.40s: set it with `dray jobs watermark`", watermark, example)
	}
	start = where(field, "$gt", from)
	end, err := r.extreme(ctx, collection, start, descending)
	if end.IsZero() {
		end = from
	}
	if err != nil || r.Incremental.Overlap == "" {
		return start, end, err
	}
	from, err = stepBack(from, r.Incremental.Overlap)
	return where(field, "$gte", from), end, err
}

const (
	ascending  = 1
	descending = -1
)

// extreme gives the first value of the watermark's field in an order, or a zero value if no document matches.
func (r *reader) extreme(
	ctx context.Context, collection *mongo.Collection, filter bson.Raw, order int,
) (bson.RawValue, error) {
	field := r.Incremental.Column
	first := options.FindOne().SetSort(doc(field, order)).SetProjection(doc(field, 1))
	found, err := collection.FindOne(ctx, allOf(r.query, filter), first).Raw()
	if err != nil {
		return bson.RawValue{}, ignoreNoDocuments(err)
	}
	value := found.Lookup(strings.Split(field, ".")...)
	if bracket := bracketOf(value); bracket == 0 || bracket == bson.TypeBinary || bracket == bson.TypeEmbeddedDocument {
		return value, engine.BadKey("incremental.column", "%s is not a number, date, ObjectId or string in the "+
			"document with _id %.60s: choose another field, or leave it out with query",
			field, shown(found.Lookup(idField)))
	}
	return value, nil
}

// largestOfOneType refuses a field of mixed types, since a watermark would pass over all but those of its own.
func (r *reader) largestOfOneType(
	ctx context.Context, env *engine.Env, collection *mongo.Collection, valued bson.Raw,
) (bson.RawValue, error) {
	field := r.Incremental.Column
	largest, err := r.extreme(ctx, collection, valued, descending)
	if err != nil {
		return largest, err
	}
	if largest.IsZero() {
		env.Warnf("no document of %s has a value in %s: check the name, if there are any", r.namespace(), field)
		return largest, nil
	}
	smallest, err := r.extreme(ctx, collection, valued, ascending)
	switch {
	case err != nil:
	case !smallest.IsZero() && bracketOf(smallest) != bracketOf(largest):
		err = engine.BadKey("incremental.column", "%s has values of type %s and of type %s, which do not compare: "+
			"convert them, or keep to one with $type in query", field, smallest.Type, largest.Type)
	case r.Incremental.Overlap != "":
		_, err = stepBack(largest, r.Incremental.Overlap)
	case largest.Type == bson.TypeObjectID:
		env.Warnf(`ObjectIds are in order only to the second, and by each client's clock, so late documents may `+
			`never be read: set "overlap": "5m" beside %s, and replace by key`, field)
	}
	return largest, err
}

// rereadsOf finds documents by their keys, unless this window or a later one has them.
func rereadsOf(keys []string, start bson.Raw) (filters []bson.Raw, _ error) {
	var ids []bson.RawValue
	size := 0
	for i, key := range keys {
		id, err := parseValue(key)
		if err != nil {
			return nil, engine.Permanent(fmt.Errorf("the _id %.60s of a dirty document: %w", key, err))
		}
		ids = append(ids, id)
		if size += len(key) + len(id.Value); size >= rereadBytes || i == len(keys)-1 {
			filters = append(filters, allOf(where(idField, "$in", ids), encode(doc("$nor", []bson.Raw{start}))))
			ids, size = nil, 0
		}
	}
	return filters, nil
}

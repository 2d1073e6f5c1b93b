package mongodb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/lacking"
)

type writer struct {
	Connection
	Column    []writtenColumn `json:"column" example:"[{\"name\": \"id\", \"type\": \"long\"}]" help:"The fields, in the order of the reader's columns. Without it, or with *, they have the source's names."`
	WriteMode struct {
		IsReplace  bool   `json:"isReplace" opts:"blank" help:"Replaces the document that has the row's replaceKey, and inserts if there is none."`
		ReplaceKey string `json:"replaceKey" help:"The column to find that document by. Give the collection a unique index on it."`
	} `json:"writeMode" alters:"true" help:"Without it, each row is inserted."`
	UpsertInfo struct {
		IsUpsert  bool   `json:"isUpsert" opts:"blank" help:"As writeMode.isReplace."`
		UpsertKey string `json:"upsertKey" help:"As writeMode.replaceKey."`
	} `json:"upsertInfo" alters:"true" help:"The older spelling of writeMode."`
	PreSQL       json.RawMessage `json:"preSql" alters:"*" help:"What to clear before the tasks: {\"type\": \"drop\"}, or {\"type\": \"remove\"} with a filter in \"json\" or conditions in \"item\"."`
	WriteConcern string          `json:"writeConcern" default:"majority" help:"How many members must have each batch: majority, or a number from 1. With fewer, a failover may lose rows."`
	BatchSize    int             `json:"batchSize" default:"4096" help:"The most documents in one command."`
	lacking.Refresh

	// replaceKey is empty if rows are inserted.
	replaceKey string
	clearing   clearing
	concern    bson.Raw
}

type writtenColumn struct {
	Name     string `json:"name" opts:"required,shorthand" help:"The field. It has no dot, and does not start with $."`
	Type     string `json:"type" opts:"usual" help:"string, int, long, double, decimal, bool, date, bytes, objectid, array or json. By default, the nearest to the source's."`
	Splitter string `json:"splitter" help:"For an array, what parts its elements in the text: one character, or a regular expression."`
	ItemType string `json:"itemtype" opts:"blank" enum:"string,int,long,double,bool,bytes,,fold" help:"For an array, the type of its elements; string by default. As in DataX, bytes are numbers from -128 to 127 that make one binary value."`
}

// targetSpec is the writer's plan.
type targetSpec struct {
	Columns []writtenColumn `json:"columns"`
	// IDTime is the time in the ids that Dray makes, or 0 if it makes none.
	IDTime uint32 `json:"idTime,omitempty"`
}

func specOf(target *engine.Target) (spec targetSpec, err error) {
	err = json.Unmarshal(target.Spec, &spec)
	return spec, engine.Permanent(err)
}

func (w *writer) Validate() (err error) {
	if err := w.validate(); err != nil {
		return err
	}
	if len(w.Column) == 1 && w.Column[0].Name == "*" {
		w.Column = nil
	}
	switch mode, older := w.WriteMode, w.UpsertInfo; {
	case mode.IsReplace && mode.ReplaceKey == "":
		return engine.BadKey("writeMode.replaceKey", "is required with isReplace: name a column")
	case mode.IsReplace:
		w.replaceKey = mode.ReplaceKey
	case older.IsUpsert && older.UpsertKey == "":
		return engine.BadKey("upsertInfo.upsertKey", "is required with isUpsert: name a column")
	case older.IsUpsert:
		w.replaceKey = older.UpsertKey
	}
	if members, err := strconv.ParseInt(w.WriteConcern, 10, 8); err == nil && members > 0 {
		w.concern = encode(doc("w", members))
	} else if w.concern = encode(doc("w", w.WriteConcern)); w.WriteConcern != "majority" {
		return engine.BadKey("writeConcern", "must be majority, or a number of members from 1")
	}
	if w.BatchSize < 1 {
		return engine.BadKey("batchSize", "must be 1 or more")
	}
	if w.clearing, err = parseClearing(textOf(w.PreSQL)); err != nil {
		return &engine.KeyError{Key: "preSql", Err: err}
	}
	return checkColumns(w.Column)
}

func checkColumns(columns []writtenColumn) error {
	seen := map[string]bool{}
	for i, column := range columns {
		key := fmt.Sprintf("column[%d]", i)
		switch name := column.Name; {
		case name == "":
			return engine.BadKey("column", "is required, since the source's columns have no names")
		case name == "*" || name[0] == '$' || strings.ContainsAny(name, ".\x00"):
			return engine.BadKey(key, "%.60q cannot name a field: use no dot, and no $ at the start. "+
				"For a nested document, write a column of type json", name)
		case seen[name]:
			return engine.BadKey(key, "%s comes twice: give each field its own name", name)
		case typeNamed(column.Type) == typeArray && column.Splitter == "":
			return engine.BadKey(key+".splitter",
				"is required for an array: say what parts its elements, or use the type json")
		}
		seen[column.Name] = true
	}
	return nil
}

func (w *writer) Effects() engine.Effects {
	effects := engine.Effects{Upserts: w.replaceKey != ""}
	if clears := w.clearing.effect(); clears != engine.ClearsNothing {
		effects.Clears, effects.ClearedBy, effects.Supersedes = clears, "preSql", true
	}
	return effects
}

// columnsFor gives each column a type by Dray's name for it.
func (w *writer) columnsFor(env *engine.Env, source engine.Schema) ([]writtenColumn, error) {
	columns := slices.Clone(w.Column)
	if len(columns) == 0 {
		for _, field := range source {
			columns = append(columns, writtenColumn{Name: field.Name})
		}
	}
	for i := range columns {
		column, nearest := &columns[i], typeString
		if i < len(source) {
			nearest = typeFor(source[i])
		}
		if column.Type != "" && typeNamed(column.Type) == "" {
			env.Warnf("column %s: the type %.40q is not known, so it is written as %s",
				column.Name, column.Type, nearest)
		}
		column.Type = string(cmp.Or(typeNamed(column.Type), nearest))
	}
	return columns, checkColumns(columns)
}

func schemaOf(columns []writtenColumn) (schema engine.Schema) {
	for _, column := range columns {
		as := fieldType(column.Type)
		field := engine.Field{Name: column.Name, Kind: as.kind(), Native: column.Type, SQLCasts: true}
		field.EmptyAsNull = field.Kind != engine.Text && field.Kind != engine.Bytes
		if as == typeJSON {
			field.Shape = engine.Nested
		}
		schema = append(schema, field)
	}
	return schema
}

func indexOf(columns []writtenColumn, name string) int {
	return slices.IndexFunc(columns, func(c writtenColumn) bool { return c.Name == name })
}

func (w *writer) Plan(ctx context.Context, env *engine.Env, src *engine.Source) (*engine.Target, error) {
	columns, err := w.columnsFor(env, src.Schema)
	if err != nil {
		return nil, err
	}
	if w.replaceKey != "" && len(columns) > 0 && indexOf(columns, w.replaceKey) < 0 {
		return nil, engine.BadKey("column", "lacks %s, by which documents are to be replaced: add it", w.replaceKey)
	}
	spec := targetSpec{Columns: columns}
	target := &engine.Target{Schema: schemaOf(columns), Identity: w.identity(), Delivery: engine.IdempotentByKey}
	err = w.with(env, readpref.Primary(), func(collection *mongo.Collection) error {
		listed, err := typeOf(ctx, collection)
		if err != nil {
			return err
		}
		if len(env.Marks) > 0 {
			target.Empty = errors.Is(collection.FindOne(ctx, bson.D{}).Err(), mongo.ErrNoDocuments)
		}
		if listed == "" {
			target.Notes = append(target.Notes, w.namespace()+" does not exist yet; the first row creates it")
		}
		switch {
		case listed == view:
			return engine.BadKey("collectionName", "%s is a view: name a collection", w.namespace())
		case listed == timeSeries && w.replaceKey != "":
			return engine.BadKey("writeMode", "cannot replace in a time series collection: remove it")
		case listed == timeSeries:
			target.Delivery = engine.AtLeastOnce
		case w.replaceKey != "":
			target.Upserts, err = w.hasUniqueKey(ctx, env, collection)
		case indexOf(columns, idField) < 0:
			// Other clients have made their ids of a second that is past, so Prepare can see them.
			spec.IDTime = uint32(time.Now().Unix() - 2)
			target.Notes = append(target.Notes, "Dray makes each _id, and removes by it what a failed attempt wrote")
		}
		return err
	})
	target.Spec, _ = json.Marshal(spec) // Plain values always encode.
	return target, err
}

func (w *writer) hasUniqueKey(ctx context.Context, env *engine.Env, collection *mongo.Collection) (bool, error) {
	if w.replaceKey == idField {
		return true, nil
	}
	cursor, err := collection.Indexes().List(ctx)
	if err != nil {
		return false, err
	}
	var indexes []struct {
		Key     bson.D
		Unique  bool
		Partial bson.Raw `bson:"partialFilterExpression"`
	}
	if err := cursor.All(ctx, &indexes); err != nil {
		return false, err
	}
	for _, index := range indexes {
		onKey := len(index.Key) == 1 && index.Key[0].Key == w.replaceKey
		if onKey && index.Unique && index.Partial == nil && !w.clearing.drops {
			return true, nil
		}
	}
	if !env.Verifying {
		env.Warnf("%s will have no unique index on %s, so each row may scan the collection, and tasks that write one "+
			"key at once may leave two documents: create that index", w.namespace(), w.replaceKey)
	}
	return false, nil
}

func (w *writer) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	spec, err := specOf(scope.Target)
	if err != nil {
		return engine.ReadBack{}, err
	}
	var columns []readColumn
	for i, column := range spec.Columns {
		splitter, isLiteral := newSplitter(column.Splitter).LiteralPrefix()
		if fieldType(column.Type) == typeArray && (!isLiteral || column.ItemType == string(typeBytes)) {
			return engine.ReadBack{}, engine.BadKey(fmt.Sprintf("column[%d]", i),
				"cannot be verified, since the array cannot be joined into the text that it came from")
		}
		columns = append(columns, readColumn{Name: column.Name, Type: column.Type, Splitter: splitter})
	}
	parameter := engine.Object{"column": columns, "query": scope.Where}
	inherit.Keys(parameter, inherit.KeysOf[Connection]()...)
	return engine.ReadBack{Reader: readerName, Parameter: parameter}, nil
}

package sqlread

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// largeTask is the number of rows from which one transaction is a burden.
const largeTask = 10_000_000

func (r *Reader) Plan(ctx context.Context, env *engine.Env, channels int) (*engine.Source, error) {
	if r.byQuery() && (r.Where != "" || r.SplitPk != "") {
		env.Warn("where and splitPk are ignored with querySql")
	}
	src := &engine.Source{Parts: len(r.parts), Star: slices.ContainsFunc(r.parts, r.isStar)}
	var spec sourceSpec
	var increments *increment
	if r.Incremental != nil && !env.Verifying && !env.Repairing {
		increments, src.Marks = &increment{Reader: r, env: env, src: src}, map[string]engine.Mark{}
	}
	for first := 0; first < len(r.parts); {
		last := first
		for last < len(r.parts) && r.parts[last].connection == r.parts[first].connection {
			last++
		}
		if err := r.planShard(ctx, env, src, &spec, increments, first, last,
			(channels+len(r.parts)-1)/len(r.parts)); err != nil {
			return nil, err
		}
		first = last
	}
	src.Spec, _ = json.Marshal(spec) // Plain structs always encode.
	r.notePath(src)
	if r.Snapshot {
		r.noteSnapshot(env, src, increments)
	}
	if increments != nil {
		return src, increments.settle(ctx)
	}
	return src, nil
}

func (r *Reader) notePath(src *engine.Source) {
	var path, encoding string
	if r.dialect.Bulk != nil {
		queries := make([]string, len(r.parts))
		for i, p := range r.parts {
			queries[i] = r.query(p, "")
		}
		path, encoding = r.dialect.Bulk(src.Schema, queries)
	}
	src.Notes = append(src.Notes, "rows are read by "+cmp.Or(path, "a streamed SELECT"))
	if r.MandatoryEncoding == "" {
		src.Encoding = encoding
	}
}

// planShard plans the parts from first up to last, which share a connection.
func (r *Reader) planShard(
	ctx context.Context, env *engine.Env, src *engine.Source, spec *sourceSpec, increments *increment, first, last,
	channelsEach int,
) error {
	connection := r.parts[first].connection
	s, err := r.open(ctx, env, connection, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	if src.Zone == "" {
		if src.Zone, err = s.Zone(ctx); err != nil {
			return err
		}
	}
	host := sqlconn.Redact(r.Connection[connection].JdbcURL[s.url])
	for index := first; index < last; index++ {
		p, err := r.describe(ctx, env, s.Session, r.named(s, r.parts[index]), src)
		if err != nil {
			return err
		}
		spec.add(p)
		if env.Defining {
			if err := r.addDefinition(ctx, s.Session, p, src); err != nil {
				return err
			}
		}
		if increments != nil {
			if p, err = increments.narrow(ctx, s.Session, p); err != nil {
				return err
			}
		}
		cut := splitter{Reader: r, s: s, env: env, part: p, least: channelsEach, most: channelsEach}
		if last-first == 1 {
			cut.most *= min(r.SplitFactor, engine.MaxTasks)
		}
		ranges, err := cut.ranges(ctx)
		if err != nil {
			return err
		}
		if len(src.Splits)+len(ranges)+len(p.rereads) > engine.MaxTasks {
			return engine.BadKey("splitPk", "makes more than %d tasks: lower speed.channel or splitFactor, or divide the job", engine.MaxTasks)
		}
		for i := range ranges {
			ranges[i].condition = and(p.window, ranges[i].condition)
		}
		for _, each := range slices.Concat(ranges, p.rereads) {
			// Plain structs always encode.
			spec, _ := json.Marshal(splitSpec{URL: s.url, Condition: each.condition, Key: p.keyColumns})
			src.Splits = append(src.Splits, engine.Split{Label: p.label + each.label, Part: index, Host: host, Rows: each.rows, Spec: spec})
		}
		if len(ranges) == 1 && ranges[0].rows >= largeTask {
			src.Notes = append(src.Notes, fmt.Sprintf(
				"%s is one task of about %d rows, which a fault repeats whole: split it with splitPk and more channels", p.label, ranges[0].rows))
		}
	}
	return nil
}

// describe settles a part's columns, and widens the source's schema to hold them.
func (r *Reader) describe(ctx context.Context, env *engine.Env, s Session, p part, src *engine.Source) (part, error) {
	p, err := r.lookUp(ctx, env, s, p)
	if err != nil {
		return p, err
	}
	schema := p.described
	if p.described = nil; schema == nil {
		schema, err = r.describeQuery(ctx, s, p)
	}
	if err != nil {
		return p, err
	}
	if err := r.checkLoggedColumns(s.Naming(), p); err != nil {
		return p, err
	}
	addDeclared(s.Naming(), p, schema)
	if env.Facts {
		addFacts(s.Naming(), p, schema)
	}
	switch {
	case len(schema) == 0:
		return p, engine.BadKey(p.key, "%s gives no columns: it must be a query", p.label)
	case src.Schema == nil:
		src.Schema = schema
		if env.Verifying {
			src.Unread = p.unread(s.Naming(), schema)
		}
	case len(schema) != len(src.Schema):
		return p, engine.BadKey(p.key, "%s has %d columns, but %s has %d: list the columns that they share",
			p.label, len(schema), r.parts[0].label, len(src.Schema))
	}
	p, schema, err = r.align(env, p, schema, src.Schema)
	if err != nil {
		return p, err
	}
	for i, field := range schema {
		src.Schema[i] = widen(src.Schema[i], field)
	}
	return p, warnOfHiddenRows(ctx, env, s, p)
}

func (r *Reader) describeQuery(ctx context.Context, s Session, p part) (engine.Schema, error) {
	schema, err := s.Describe(ctx, r.query(p, ""))
	if err != nil {
		return nil, sqlconn.Blame(r.culprit(ctx, s, p), fmt.Errorf("%s: %w", p.label, err))
	}
	return schema, nil
}

// culprit finds the key that holds the fault in a part's query.
func (r *Reader) culprit(ctx context.Context, s Session, p part) string {
	if p.table == "" {
		return p.key
	}
	if _, err := s.Describe(ctx, "SELECT 1 FROM "+p.from()); err != nil {
		return p.key
	}
	if _, err := s.Describe(ctx, r.selectFrom(p, "1", "")); err != nil {
		return "where"
	}
	return "column"
}

// widen returns a field that holds the values of both, for shards whose types differ.
func widen(a, b engine.Field) engine.Field {
	isNumber := func(k engine.Kind) bool { return k >= engine.Integer && k <= engine.Float64 }
	wide := engine.Field{Name: cmp.Or(a.Name, b.Name), Key: a.Key}
	switch {
	case a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale:
		if a.Shape != b.Shape || a.Element != b.Element || a.Bits != b.Bits {
			wide.Kind = a.Kind
			return wide
		}
		a.NotNull, a.Nullable = a.NotNull && b.NotNull, a.Nullable || b.Nullable
		if a.Declared != b.Declared {
			a.Declared = ""
		}
		if b.Length == 0 || a.Length != 0 && b.Length > a.Length { // Zero is unbounded.
			a.Length = b.Length
		}
		if a.Native != b.Native && a.Kind == engine.Int64 {
			a.Native = "bigint"
		}
		return a
	case isNumber(a.Kind) && isNumber(b.Kind):
		wide.Kind = engine.Decimal
	case a.Kind == engine.Bytes || b.Kind == engine.Bytes:
		wide.Kind = engine.Bytes
	}
	return wide
}

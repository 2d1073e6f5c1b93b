package elasticsearch

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/lookback"
)

// keysPerTask keeps a split's Spec within its bound, whatever the ids.
const keysPerTask = 250

// Increments makes the reader an [engine.Incremental].
func (r *reader) Increments() *engine.Increments { return r.Incremental }

// gauge is the field by which an incremental job tells what is new.
type gauge struct {
	name string
	property
}

func (p *readPlan) gauge() (gauge, error) {
	g := gauge{p.Incremental.Column, p.found.fields[p.Incremental.Column]}
	switch family := familyOf(g.Type); {
	case g.Type == "":
		return g, engine.BadKey("incremental.column", "the mapping of %s has no field %s", p.Index, g.name)
	case family != dates && family != wholes && family != unsigneds && g.Type != "keyword":
		return g, engine.BadKey("incremental.column", "%s is of type %s: use a date, a whole number or a keyword",
			g.name, g.Type)
	}
	_, err := g.start("0", p.Incremental.Overlap)
	return g, err
}

// bounds finds what lies within them. Dates are given in one form, whatever the field's own.
func (g gauge) bounds(limits engine.Object) engine.Object {
	if g.isDate() {
		limits["format"] = "strict_date_optional_time"
	}
	return engine.Object{"range": engine.Object{g.name: limits}}
}

// start is the value after which a run reads.
func (g gauge) start(mark, overlap string) (string, error) {
	switch {
	case g.isDate():
		length, err := lookback.Length(overlap)
		if err != nil {
			return "", err
		}
		t, err := parseDate([]byte(strings.Replace(mark, " ", "T", 1)))
		if err != nil {
			return "", engine.BadKey("incremental", "the watermark %q is no date, such as 2024-01-31T00:00Z", mark)
		}
		return dateMark(t.Add(-length)), nil
	case overlap == "":
		return mark, nil
	case g.Type == "keyword":
		return "", engine.BadKey("incremental.overlap", "cannot be taken from a keyword: use a date or a number")
	}
	back, err := strconv.ParseUint(overlap, 10, 64)
	from, isNumber := new(big.Int).SetString(mark, 10)
	if err != nil || !isNumber {
		return "", engine.BadKey("incremental.overlap", "must be a whole number, as must the watermark")
	}
	return from.Sub(from, new(big.Int).SetUint64(back)).String(), nil
}

// dateMark has every digit, since the server fills those that a bound lacks with nines.
func dateMark(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

// largest is empty if no document has the field. Unlike an aggregation, a sort gives a long exactly.
func (p *readPlan) largest(ctx context.Context, g gauge, body search) (string, error) {
	body = body.narrowed(engine.Object{"exists": engine.Object{"field": g.name}})
	order := engine.Object{g.name: engine.Object{"order": "desc", "unmapped_type": g.Type}}
	found, err := p.ask(ctx, body.with("size", 1).with("_source", false).with("sort", order))
	if err != nil || len(found.Hits.Hits) == 0 || len(found.Hits.Hits[0].Sort) == 0 {
		return "", blame("incremental.column", err)
	}
	value := string(plain(found.Hits.Hits[0].Sort[0]))
	if !g.isDate() {
		return value, nil
	}
	count, err := strconv.ParseInt(value, 10, 64)
	if g.Type == "date_nanos" {
		return dateMark(time.Unix(0, count)), err
	}
	return dateMark(time.UnixMilli(count)), err
}

// markName is what a search's watermark is kept under. All that selects other documents is in it.
func (p *readPlan) markName(body search) string {
	name := fmt.Sprintf("%s %s of %s", p.client.env.Part, p.Incremental.Column, p.identity())
	for _, member := range []string{"query", "post_filter", "min_score"} {
		if body[member] != nil {
			name += fmt.Sprintf(" %s %s", member, toJSON(body[member]))
		}
	}
	return strings.TrimSpace(name)
}

// narrowToNew gives a search its window, which ends at the largest value that it finds now.
func (p *readPlan) narrowToNew(ctx context.Context, part int, label string, body search) (search, error) {
	g, err := p.gauge()
	if err != nil {
		return nil, err
	}
	name := p.markName(body)
	mark := lookback.Stored(p.client.env, name)
	newer, limits, start := body, engine.Object{}, ""
	if mark.To != "" {
		if start, err = g.start(mark.To, p.Incremental.Overlap); err != nil {
			return nil, err
		}
		newer = body.narrowed(g.bounds(engine.Object{"gt": g.exact(mark.To)}))
		limits["gt"] = start
	}
	largest, err := p.largest(ctx, g, newer)
	if err != nil {
		return nil, err
	}
	if largest != "" {
		mark.To = largest
	}
	window := engine.Object{"match_none": engine.Object{}}
	if mark.To != "" {
		limits["lte"] = g.exact(mark.To)
		window = g.bounds(limits)
	}
	lookback.Record(&p.source, name, mark, label, p.Incremental.Column)
	if mark.From == nil {
		lacking := not(engine.Object{"exists": engine.Object{"field": g.name}})
		window = anyOf([]engine.Object{window, lacking})
	}
	p.addBacklog(name, part, label, body.narrowed(g.passed(start)), mark.From != nil)
	return body.narrowed(window), nil
}

// exact respells a watermark that a user may have set. start has accepted it.
func (g gauge) exact(mark string) string {
	exact, _ := g.start(mark, "")
	return exact
}

// passed finds what lies before a window that starts here, and what lacks the field.
func (g gauge) passed(start string) engine.Object {
	if start == "" {
		return not(engine.Object{"exists": engine.Object{"field": g.name}})
	}
	return not(g.bounds(engine.Object{"gt": start}))
}

// addBacklog adds tasks for the documents that were dirty in earlier runs.
func (p *readPlan) addBacklog(name string, part int, label string, passed search, hasRun bool) {
	backlog := engine.Backlog{Columns: []string{"_index/_id"}, Kinds: []engine.Kind{engine.Text}}
	if earlier := p.client.env.Backlogs[name]; hasRun && backlog.SameKey(earlier) {
		backlog.Keys = earlier.Keys
	}
	p.source.Rereads = append(p.source.Rereads, engine.Reread{Source: name, Backlog: backlog})
	for keys := range slices.Chunk(backlog.Keys, keysPerTask) {
		p.addSplit(part, label+", documents that were dirty", int64(len(keys)), passed.narrowed(withKeys(keys)))
	}
}

func withKeys(keys []string) engine.Object {
	ids := map[string][]string{}
	for _, key := range keys {
		index, id, _ := strings.Cut(key, "/")
		ids[index] = append(ids[index], id)
	}
	var queries []engine.Object
	for index, values := range ids {
		both := []engine.Object{{"term": engine.Object{"_index": index}}, {"ids": engine.Object{"values": values}}}
		queries = append(queries, engine.Object{"bool": engine.Object{"filter": both}})
	}
	return anyOf(queries)
}

func anyOf(queries []engine.Object) engine.Object {
	return engine.Object{"bool": engine.Object{"should": queries, "minimum_should_match": 1}}
}

func not(query engine.Object) engine.Object {
	return engine.Object{"bool": engine.Object{"must_not": query}}
}

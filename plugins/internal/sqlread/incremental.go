package sqlread

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/plugins/internal/lookback"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Increments makes a Reader an [engine.Incremental].
func (r *Reader) Increments() *engine.Increments { return r.Incremental }

// increment narrows the parts of one plan to what is new.
type increment struct {
	*Reader
	env *engine.Env
	src *engine.Source
	// settled is when every clock that counts whole seconds has left the one that a watermark is in.
	settled time.Time
}

var urlOptions = regexp.MustCompile(`[?;].*`)

// sourceName is what a part's watermark is kept under. All that selects other
// rows is in it, so that they are never passed over for another's watermark.
func (c *increment) sourceName(p part) string {
	if use := c.Connection[p.connection].Use; use != "" {
		return c.nameIn("connection "+use, p)
	}
	return c.nameIn(c.shortURL(p), p)
}

func (c *increment) shortURL(p part) string {
	return urlOptions.ReplaceAllString(sqlconn.Redact(c.Connection[p.connection].JdbcURL[0]), "")
}

func (c *increment) nameIn(database string, p part) string {
	name := fmt.Sprintf("%s of %s%s in %s", c.Incremental.Column, p.table, p.query, database)
	if p.table != "" && c.Where != "" {
		name += " where " + c.Where
	}
	return strings.Join(strings.Fields(c.env.Part+" "+name), " ")
}

// narrow gives a part its window, which ends at the largest value that the source has now.
func (c *increment) narrow(ctx context.Context, s Session, p part) (part, error) {
	g, err := c.gauge(ctx, s, p)
	if err != nil {
		return p, sqlconn.Blame("incremental.column", err)
	}
	name, former := c.sourceName(p), c.formerName(p)
	mark := lookback.Stored(c.env, cmp.Or(former, name))
	if mark.From != nil {
		mark.Formerly = former
	}
	newer, start := "", ""
	if mark.To != "" {
		if newer, start, err = g.past(mark.To, c.Incremental.Overlap); err != nil {
			return p, err
		}
	}
	rows, err := s.Query(ctx, c.selectFrom(p, "MAX("+g.Sampled+")", newer))
	if err != nil {
		return p, sqlconn.Blame("incremental.column", err)
	}
	if largest := sqlconn.Text(rows[0][0]); largest != "" {
		if mark.To, err = g.watermark(largest); err != nil {
			return p, engine.BadKey("incremental.column", "%s: %v", p.label, err)
		}
		if g.isTime() && c.Incremental.Overlap == "" && !strings.Contains(mark.To, ".") {
			c.settled = time.Now().Add(time.Second)
		}
	}
	if p, err = c.addBacklog(ctx, s, p, name, g.passed(mark, start)); err != nil {
		return p, err
	}
	p.window = "1 = 0"
	if mark.To != "" {
		p.window = and(start, g.compare("<=", mark.To))
	}
	if mark.From == nil {
		p.window += " OR " + g.Null
	}
	lookback.Record(c.src, name, mark, p.label, c.Incremental.Column)
	return p, nil
}

func (c *increment) gauge(ctx context.Context, s Session, p part) (gauge, error) {
	column := c.Incremental.Column
	expression := p.catalog.Expression(s.Naming(), column)
	schema, err := s.Describe(ctx, c.selectFrom(p, expression, ""))
	if err != nil {
		return gauge{}, err
	}
	if len(schema) != 1 {
		return gauge{}, engine.BadKey("incremental.column", "must be one column or expression")
	}
	g, ok := newGauge(s, "("+expression+")", schema[0])
	if !ok {
		return g, engine.BadKey("incremental.column", "%s is of type %s: use a whole or decimal number, a time or text", column, schema[0].Native)
	}
	if _, _, err := g.past(g.example(), c.Incremental.Overlap); err != nil {
		return g, err
	}
	if g.kind == engine.Date && c.Incremental.Overlap == "" {
		c.env.Warnf(`%s is a date, so rows that are added later on the watermark's day are never read: set "overlap": "1d" and upsert, or leave today out with where`, column)
	}
	return g, nil
}

// settle waits, since a row that is stamped with a watermark's very second after the tasks have read would be lost.
func (c *increment) settle(ctx context.Context) error {
	wait.Pause(ctx, time.Until(c.settled))
	return ctx.Err()
}

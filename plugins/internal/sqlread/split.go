package sqlread

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

const (
	// A task has enough rows to be worth its connections, and few enough that a retry is cheap.
	fewestRows = 1_000_000
	mostRows   = 5_000_000
	// Counting a small table costs nothing, and its estimate is poor.
	smallTable = 250_000

	samplesPerRange = 100
	maxSamples      = 200_000
	// denseWithin is how far the span of an integer key may be from the number
	// of rows for even steps to give ranges of about equal size.
	denseWithin = 3
)

// keyRange is one task's share of a part.
type keyRange struct {
	condition, label string
	rows             int64
}

// splitter cuts up one part.
type splitter struct {
	*Reader
	s    Session
	env  *engine.Env
	part part
	// least and most bound the number of ranges, unless the table is huge.
	least, most int
	rows        int64
	// counted says that rows is no longer an estimate.
	counted bool
}

func (c *splitter) ranges(ctx context.Context) (_ []keyRange, err error) {
	if c.rows, err = c.s.Estimate(ctx, c.query(c.part, "")); err != nil {
		return nil, err
	}
	whole := []keyRange{{rows: c.rows}}
	name := c.SplitPk
	if c.part.table == "" || name == "" || c.least == 1 || c.Tables != nil && c.rows > 0 && c.rows < smallTable {
		return whole, nil
	}
	if name == "auto" {
		primary := c.part.catalog.PrimaryKey()
		if primary == nil {
			c.warnOfWhole("it has no primary key")
			return whole, nil
		}
		name = c.s.Naming().Quote(primary[0])
	}
	expression := c.part.catalog.Expression(c.s.Naming(), name)
	schema, err := c.s.Describe(ctx, c.selectFrom(c.part, expression, ""))
	if err != nil {
		return nil, sqlconn.Blame("splitPk", err)
	}
	if len(schema) != 1 {
		return nil, engine.BadKey("splitPk", "must be one column or expression")
	}
	key, ok := c.s.SplitKey("("+expression+")", schema[0])
	if !ok && c.SplitPk == "auto" {
		c.warnOfWhole("its key cannot be cut into ranges")
		return whole, nil
	} else if !ok {
		return nil, engine.BadKey("splitPk", "%s is of type %s, which cannot be cut into ranges: use a number, text or a date", name, schema[0].Native)
	}
	var bounds []string
	if kind := schema[0].Kind; kind == engine.Int64 || kind == engine.Uint64 {
		bounds, err = c.evenBounds(ctx, key)
	}
	if err == nil && bounds == nil {
		bounds, err = c.sampledBounds(ctx, key)
	}
	if err != nil || len(bounds) == 0 {
		return whole, sqlconn.Blame("splitPk", err)
	}
	return c.between(name, key, bounds), nil
}

// warnOfWhole speaks only of a table that would have gained from a split.
func (c *splitter) warnOfWhole(why string) {
	if !c.env.Verifying && c.rows >= smallTable {
		c.env.Warnf("%s is not split, since %s: name a column in splitPk", c.part.label, why)
	}
}

func (c *splitter) count() int {
	n := max(int64(c.least), min(int64(c.most), c.rows/fewestRows), c.rows/mostRows)
	// Whole rounds leave no channel idle at the end.
	least := int64(c.least)
	return int(min((n+least/2)/least*least, engine.MaxTasks))
}

// evenBounds returns nil unless the key is dense, as a serial number is.
func (c *splitter) evenBounds(ctx context.Context, key Key) ([]string, error) {
	// Some dialects give no estimate. Counting is half of what a sample costs.
	if c.rows == 0 {
		err := c.countKeys(ctx, key)
		if err != nil {
			return nil, err
		}
	}
	if c.rows < smallTable {
		return nil, nil
	}
	rows, err := c.s.Query(ctx, c.selectFrom(c.part, fmt.Sprintf("MIN(%s), MAX(%[1]s)", key.Compared), ""))
	if err != nil {
		return nil, err
	}
	low, hasLow := new(big.Int).SetString(sqlconn.Text(rows[0][0]), 10)
	span, hasHigh := new(big.Int).SetString(sqlconn.Text(rows[0][1]), 10)
	if !hasLow || !hasHigh {
		return nil, nil
	}
	span.Sub(span, low)
	if !span.IsInt64() || span.Int64()/denseWithin > c.rows || span.Int64() < c.rows/denseWithin {
		return nil, nil
	}
	n := int64(c.count())
	bounds := make([]string, n-1)
	for i := range bounds {
		bounds[i] = new(big.Int).Add(low, big.NewInt(span.Int64()/n*int64(i+1))).String()
	}
	return slices.Compact(bounds), nil
}

func (c *splitter) countKeys(ctx context.Context, key Key) error {
	if c.counted {
		return nil
	}
	rows, err := c.s.Query(ctx, c.selectFrom(c.part, "COUNT(*)", key.Compared+" IS NOT NULL"))
	if err != nil {
		return err
	}
	c.counted = true
	c.rows, err = strconv.ParseInt(sqlconn.Text(rows[0][0]), 10, 64)
	return err
}

// sampledBounds has the database sort a sample, since only it knows the collation.
func (c *splitter) sampledBounds(ctx context.Context, key Key) ([]string, error) {
	err := c.countKeys(ctx, key)
	if err != nil || c.rows == 0 {
		return nil, err
	}
	n := c.count()
	share := float64(min(n*samplesPerRange, maxSamples)) / float64(c.rows)
	sampled := fmt.Sprintf("%s IS NOT NULL AND %s < %.15f", key.Compared, key.Random, share)
	rows, err := c.s.Query(ctx, c.selectFrom(c.part, key.Sampled, sampled)+"ORDER BY "+cmp.Or(key.Order, "1"))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	bounds := make([]string, n-1)
	for i := range bounds {
		bounds[i] = sqlconn.Text(rows[(i+1)*len(rows)/n][0])
	}
	return slices.Compact(bounds), nil
}

// between leaves both ends open, for keys that come after the plan.
func (c *splitter) between(name string, key Key, bounds []string) []keyRange {
	ranges := make([]keyRange, len(bounds)+1)
	for i := range ranges {
		r := &ranges[i]
		r.rows, r.label = c.rows/int64(len(ranges)), ", "+name
		if i > 0 {
			r.condition = key.Compared + " >= " + key.Literal(bounds[i-1])
			r.label += fmt.Sprintf(" from %.40s", bounds[i-1])
		}
		if i > 0 && i < len(bounds) {
			r.condition += " AND "
		}
		if i < len(bounds) {
			r.condition += key.Compared + " < " + key.Literal(bounds[i])
			r.label += fmt.Sprintf(" below %.40s", bounds[i])
		}
	}
	return append(ranges, keyRange{condition: key.Null, label: ", " + name + " NULL", rows: 1})
}

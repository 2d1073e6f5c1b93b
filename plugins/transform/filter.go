package transform

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/dray-sync/dray/engine"
)

// filter is dx_filter.
type filter struct {
	columnKeys
	operator, value string
	pattern         *regexp.Regexp
}

// holds reports whether a comparison's result, from -1 to 1, meets an operator.
func holds(operator string, order int) bool {
	if operator == "!=" {
		return order != 0
	}
	return strings.IndexByte(operator, "<=>"[order+1]) >= 0
}

func (f *filter) Validate() (err error) {
	if len(f.Paras) != 2 || f.Paras[1] == "" {
		return engine.BadKey("paras", "must be an operator and a value that is not empty")
	}
	switch f.operator, f.value = strings.ToLower(strings.TrimSpace(f.Paras[0])), f.Paras[1]; f.operator {
	case "like", "not like":
		if _, err = regexp.Compile(f.value); err == nil {
			f.pattern, err = regexp.Compile("^(?:" + f.value + ")$")
		}
		if err != nil {
			return engine.BadKey("paras[1]", "%v; Dray's regular expressions have no lookaround or backreference", err)
		}
	case ">", "<", ">=", "<=", "=", "==", "!=":
	default:
		return engine.BadKey("paras[0]", "%.20q is not one of like, not like, >, <, >=, <=, = and !=", f.Paras[0])
	}
	return nil
}

func (f *filter) Start(env *engine.Env, schema engine.Schema) (engine.Schema, engine.Transform, error) {
	if err := f.fits(schema); err != nil {
		return nil, nil, err
	}
	kind := engine.Text
	if len(schema) > 0 {
		kind = schema[f.ColumnIndex].Kind
	}
	matches, err := f.matcher(env, kind)
	isNull := strings.EqualFold(f.value, "null")
	dropsNull := f.operator == "not like" || f.operator[0] == '=' && isNull || f.operator == "!=" && !isNull
	return schema, func(b *engine.Batch, fates []engine.Fate) {
		c := f.column(b, fates)
		for row := range fates {
			if fates[row].Kept() {
				fates[row].Filtered = c.IsNull(row) && dropsNull || !c.IsNull(row) && matches(c, row)
			}
		}
	}, err
}

func (f *filter) matcher(env *engine.Env, kind engine.Kind) (func(c *engine.Column, row int) bool, error) {
	var text []byte
	format := env.Formats.Printer(kind)
	printed := func(c *engine.Column, row int) []byte {
		text = format(text[:0], c, row)
		return text
	}
	switch {
	case f.pattern != nil:
		return func(c *engine.Column, row int) bool {
			return f.pattern.Match(printed(c, row)) == (f.operator == "like")
		}, nil
	case kind == engine.Text || kind == engine.Bytes || kind == engine.Bool:
		return func(c *engine.Column, row int) bool {
			return holds(f.operator, bytes.Compare(printed(c, row), []byte(f.value)))
		}, nil
	case strings.EqualFold(f.value, "null"):
		return func(*engine.Column, int) bool { return f.operator == "!=" }, nil
	}
	order, ok := comparer(env, kind, strings.TrimSpace(f.value), printed)
	if !ok {
		return nil, engine.BadKey("paras[1]", "%.40q is not a number, which a column of type %s is compared with; a time counts milliseconds since 1970", f.value, kind)
	}
	return func(c *engine.Column, row int) bool { return holds(f.operator, order(c, row)) }, nil
}

// comparer holds fractions against each other as floats, as DataX does.
func comparer(env *engine.Env, kind engine.Kind, value string, printed func(*engine.Column, int) []byte) (func(c *engine.Column, row int) int, bool) {
	whole, wholeErr := strconv.ParseInt(value, 10, 64)
	switch {
	case kind >= engine.Date:
		return func(c *engine.Column, row int) int { return cmp.Compare(env.Formats.Moment(c, row).UnixMilli(), whole) }, wholeErr == nil
	case kind == engine.Int64 && wholeErr == nil:
		return func(c *engine.Column, row int) int { return cmp.Compare(c.Ints[row], whole) }, true
	case kind == engine.Integer || kind == engine.Uint64:
		exact, ok := parseDecimal([]byte(value))
		return func(c *engine.Column, row int) int {
			return decimal.RequireFromString(string(printed(c, row))).Cmp(exact)
		}, ok
	}
	number, err := strconv.ParseFloat(value, 64)
	return func(c *engine.Column, row int) int {
		own, _ := strconv.ParseFloat(string(printed(c, row)), 64) // Past its range it gives an infinity.
		return cmp.Compare(own, number)
	}, err == nil
}

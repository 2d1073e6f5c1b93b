package hive

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/swar"
)

const (
	secondsPerDay = 86_400
	// Hive's dates run from 0000-01-01 to 9999-12-31.
	firstDay, lastDay = -719_528, 2_932_896
)

var errNull = errors.New("the column cannot be NULL")

// Fitter takes the rows that do not fit their types out of batches. It turns
// each decimal into Bytes of [UnscaledSize].
type Fitter struct {
	env     *engine.Env
	columns []Column
	reject  func(engine.DirtyRow) error
	// AsText keeps decimals as text, rounded to their scale, and leaves nested values unchecked.
	AsText bool
	// Gregorian says that all who read the files agree on old dates, so that there is nothing to warn of.
	Gregorian bool

	warned   []bool
	decimals []engine.Column
	fitted   []engine.Column
	failures map[int]engine.DirtyRow
	subset   Subset
}

// NewFitter fits batches with these columns.
func NewFitter(env *engine.Env, columns []Column, reject func(engine.DirtyRow) error) *Fitter {
	n := len(columns)
	return &Fitter{
		env: env, columns: columns, reject: reject, failures: map[int]engine.DirtyRow{},
		warned: make([]bool, n), decimals: make([]engine.Column, n),
	}
}

// Fit returns a batch that lasts until the next call, and may have no rows.
func (f *Fitter) Fit(b *engine.Batch) (*engine.Batch, error) {
	clear(f.failures)
	f.fitted = append(f.fitted[:0], b.Columns...)
	for i := range f.columns {
		f.fitColumn(i, b.Rows())
	}
	fitted := engine.BatchOf(f.fitted)
	fitted.Keys = b.Keys
	if len(f.failures) == 0 {
		return fitted, nil
	}
	var kept []int
	for row := range b.Rows() {
		dirty, failed := f.failures[row]
		if !failed {
			kept = append(kept, row)
			continue
		}
		dirty.Values, dirty.Key = b.Values(row), b.Key(row)
		if err := f.reject(dirty); err != nil {
			return nil, err
		}
	}
	return f.subset.Of(fitted, kept), nil
}

func (f *Fitter) fail(column, row int, err error) {
	if _, failed := f.failures[row]; !failed {
		f.failures[row] = engine.DirtyRow{Column: f.columns[column].Name, Reason: err.Error()}
	}
}

func (f *Fitter) warn(column int, text string) {
	if !f.warned[column] {
		f.warned[column] = true
		f.env.Warnf("column %s: %s", f.columns[column].Name, text)
	}
}

func (f *Fitter) fitColumn(i, rows int) {
	t, c := &f.columns[i].Type, &f.fitted[i]
	for row := 0; t.NotNull && row < rows; row++ {
		if c.IsNull(row) {
			f.fail(i, row, errNull)
		}
	}
	switch {
	case t.Name == "decimal" && t.Size > 0:
		f.fitDecimals(i, rows)
	case t.isSized():
		f.fitSized(i, rows)
	case t.Nested() && !f.AsText:
		f.checkNested(i, rows)
	case t.Kind() == engine.Text && t.Size > 0:
		for row := range rows {
			if err := t.checkLength(c.BytesAt(row)); err != nil {
				f.fail(i, row, err)
			}
		}
	case len(c.Ints) > 0:
		least, most := t.bounds()
		for row, v := range c.Ints {
			if v < least || v > most {
				f.fail(i, row, t.outOfRange(c, row))
			}
		}
		if f.Gregorian {
			return
		}
		if !f.AsText && c.Kind >= engine.Date && slices.Min(c.Ints) < FirstGregorianDay*t.perDay() {
			f.warn(i, "Hive 2 and Spark 2 will read the dates before 1582-10-15 some days off")
		} else if c.Kind == engine.Instant && slices.Min(c.Ints) < year1900 {
			f.warn(i, "Hive 2 and Spark 2 may read the times before 1900 some minutes off")
		}
	}
}

func (f *Fitter) checkNested(i, rows int) {
	for row := range rows {
		if c := &f.fitted[i]; !c.IsNull(row) {
			v, err := f.columns[i].Type.ParseJSON(c.BytesAt(row), f.env.Formats, engine.Timestamp)
			if err != nil {
				f.fail(i, row, err)
			} else if v.Narrowed {
				f.warn(i, "digits are rounded off to fit "+f.columns[i].Type.String())
			}
		}
	}
}

func (f *Fitter) fitDecimals(i, rows int) {
	t, src, dst := &f.columns[i].Type, &f.fitted[i], &f.decimals[i]
	if dst.Reset(engine.Bytes); f.AsText {
		dst.Kind = engine.Decimal
	}
	var scratch [2 * UnscaledSize]byte
	for row := range rows {
		if src.IsNull(row) {
			dst.AppendNull()
			continue
		}
		unscaled, rounded, ok := appendUnscaled(scratch[:0], src.BytesAt(row), t)
		if !ok {
			f.fail(i, row, t.outOfRange(src, row))
		} else if rounded && !f.warned[i] {
			f.warn(i, "digits are rounded half up to fit "+t.String())
		}
		if f.AsText {
			dst.Data = AppendDecimal(dst.Data, unscaled, t.Scale)
		} else {
			dst.Data = swar.Append(dst.Data, unscaled)
		}
		dst.EndValue()
	}
	*src = *dst
}

func (t *Type) perDay() int64 {
	if t.Name == "timestamp" || t.Name == TimestampTZ {
		return secondsPerDay
	}
	return 1
}

// bounds limits what a column of the type holds in Ints.
func (t *Type) bounds() (least, most int64) {
	switch t.Name {
	case "tinyint":
		return math.MinInt8, math.MaxInt8
	case "smallint":
		return math.MinInt16, math.MaxInt16
	case "int":
		return math.MinInt32, math.MaxInt32
	case TimeOfDay:
		return 0, nanosPerDay - 1
	case "date", "timestamp", TimestampTZ:
		return firstDay * t.perDay(), (lastDay+1)*t.perDay() - 1
	}
	return math.MinInt64, math.MaxInt64
}

func (t *Type) outOfRange(c *engine.Column, row int) error {
	return fmt.Errorf("%.64s is out of range for %s", engine.Formats{}.Printer(c.Kind)(nil, c, row), t)
}

func (t *Type) checkLength(text []byte) error {
	if t.Size > 0 && len(text) > t.Size && utf8.RuneCount(text) > t.Size {
		return fmt.Errorf("the text has %d characters, too many for %s", utf8.RuneCount(text), t)
	}
	return nil
}

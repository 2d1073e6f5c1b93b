package clickhouse

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/wait"
	"github.com/dray-sync/dray/plugins/internal/lookback"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

const (
	wallLayout = "2006-01-02 15:04:05.999999999"
	// aheadAtMost allows for any time zone, since a date names none.
	aheadAtMost = 26 * time.Hour
)

// markName is what the watermark is kept under. All that selects other rows is in it.
func (s *selection) markName() string {
	name := fmt.Sprintf("%s %s of %s%s in %s", s.env.Part, s.Incremental.Column, s.table, s.query,
		sqlconn.Redact(s.Connection[s.connection].JdbcURL[0]))
	if s.table != "" && s.Where != "" {
		name += " where " + s.Where
	}
	return strings.Join(strings.Fields(name), " ")
}

// narrow sets the window, which ends at the largest value that the source has now.
func (s *selection) narrow(ctx context.Context, src *engine.Source) error {
	key, err := s.orderKey(ctx, s.Incremental.Column)
	if err != nil {
		return err
	}
	if !slices.Contains([]family{integer, wideInteger, decimal, text, fixedText, date, dateTime}, key.family) {
		return engine.BadKey("incremental.column", "is of type %s: use a number, a time or text", key.declared)
	}
	if key.family == date && s.Incremental.Overlap == "" {
		s.env.Warnf("%s is a date, so rows that are added later on the watermark's day are never read: "+
			"leave today out with where", s.Incremental.Column)
	}
	name := s.markName()
	mark := lookback.Stored(s.env, name)
	newer, start, err := key.past(mark.To, s.Incremental.Overlap)
	if err != nil {
		return err
	}
	largest, err := s.client.list(ctx, s.keysSQL(key, newer)+" ORDER BY dray_key DESC LIMIT 1")
	if err != nil {
		return err
	}
	if len(largest) > 0 {
		if mark.To, err = key.watermark(largest[0]); err != nil {
			return err
		}
	}
	s.window = "0"
	if mark.To != "" {
		end, _ := key.valueOf(mark.To) // past or watermark has checked it.
		s.window = start + key.compare("<=", end)
	}
	if mark.From == nil && key.nullable {
		s.window += " OR isNull" + key.sql
	}
	lookback.Record(src, name, mark, s.label, s.Incremental.Column)
	return nil
}

func (k orderKey) isTime() bool { return k.family == date || k.family == dateTime }

func (k orderKey) formatTime(at time.Time) string {
	if k.family == date {
		return at.Format(time.DateOnly)
	}
	return at.UTC().Format(wallLayout)
}

func (k orderKey) parseMark(mark string) (at time.Time, err error) {
	if k.family == date {
		return time.Parse(time.DateOnly, mark)
	}
	return time.Parse(wallLayout+"Z07:00", strings.Replace(mark, "T", " ", 1))
}

// watermark makes one of the key's largest value.
func (k orderKey) watermark(largest string) (string, error) {
	if k.family == dateTime {
		largest += "+00:00"
	}
	if at, err := k.parseMark(largest); k.isTime() && (err != nil || time.Until(at) > aheadAtMost) {
		return "", engine.BadKey("incremental.column", "the largest value, %s, is in the future, and as the watermark "+
			"would hide all rows until then: mend it, or leave it out with where", largest)
	}
	return largest, nil
}

// valueOf checks a watermark, which a user may have set, and gives it as compare takes it.
func (k orderKey) valueOf(mark string) (string, error) {
	if k.isString() {
		return mark, nil
	}
	example := "123"
	if k.isTime() {
		at, err := k.parseMark(mark)
		if err == nil {
			return k.formatTime(at), nil
		}
		example, _ = k.watermark(k.formatTime(time.Unix(1.7e9, 0).UTC()))
	} else if d, ok := engine.SplitDecimal([]byte(mark)); ok && !d.NaN && !d.Infinite && d.Exponent == 0 {
		return string(d.AppendPlain(nil)), nil
	}
	return "", engine.BadKey("incremental.column",
		"the watermark %.40q is not a value such as %s: set it with `dray jobs watermark`", mark, example)
}

// past gives the condition for what is newer than a watermark, and the start of a condition for that with the overlap.
func (k orderKey) past(mark, overlap string) (newer, start string, err error) {
	back, err := k.stepBack(overlap)
	if err != nil || mark == "" {
		return "", "", err
	}
	value, err := k.valueOf(mark)
	if err != nil {
		return "", "", err
	}
	if newer = k.compare(">", value); overlap == "" {
		return newer, newer + " AND ", nil
	}
	return newer, k.compare(">=", back(mark, value)) + " AND ", nil
}

// stepBack gives the function that takes the overlap from a watermark.
func (k orderKey) stepBack(overlap string) (func(mark, value string) string, error) {
	switch {
	case overlap == "":
		return nil, nil
	case k.isString():
		return nil, engine.BadKey("incremental.overlap", "cannot be taken from text: use a number or a time")
	case k.isTime():
		length, err := lookback.Length(overlap)
		if err != nil {
			return nil, err
		}
		return func(mark, _ string) string {
			at, _ := k.parseMark(mark)
			if at = at.Add(-length); !k.signed && at.Unix() < 0 {
				at = time.Unix(0, 0).UTC()
			}
			return k.formatTime(at)
		}, nil
	}
	length, ok := new(big.Rat).SetString(overlap)
	if !ok || length.Sign() < 0 || !length.IsInt() {
		return nil, engine.BadKey("incremental.overlap", "must be a whole number, since the column is a number")
	}
	return func(_, value string) string {
		from, _ := new(big.Rat).SetString(value)
		if from.Sub(from, length); !k.signed && from.Sign() < 0 {
			return "0"
		}
		return from.FloatString(k.scale)
	}, nil
}

// settle waits, since a row that is stamped with a watermark's very second after the tasks have read would be lost.
func (r *reader) settle(ctx context.Context, src *engine.Source) error {
	for _, mark := range src.Marks {
		at, err := time.Parse(time.DateTime+"Z07:00", mark.To)
		if err == nil && mark.Moves() && at.Nanosecond() == 0 && time.Since(at) < time.Hour {
			wait.Pause(ctx, time.Second)
			break
		}
	}
	return ctx.Err()
}

package job

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/dray-sync/dray/engine"
)

var (
	timeVariable = regexp.MustCompile(`^time([-+/][^:]*)?(?::(.*))?$`)
	timeStep     = regexp.MustCompile(`^(?:([-+]\d{1,6})|/)([yMwdHhms])`)
)

func isTimeVariable(name string) bool { return name == "bizdate" || timeVariable.MatchString(name) }

// TimeValue is the value of a variable such as bizdate or time/M-1d:yyyyMMdd, in the time's own zone.
func TimeValue(name string, t time.Time) (string, error) {
	if name == "bizdate" {
		name = "time-1d:yyyyMMdd"
	}
	m := timeVariable.FindStringSubmatch(name)
	if m == nil {
		return "", fmt.Errorf("%q is not a time variable", name)
	}
	for steps := m[1]; steps != ""; {
		step := timeStep.FindStringSubmatch(steps)
		if step == nil {
			return "", fmt.Errorf("%q is not an offset: write it as in ${time-1d:yyyyMMdd}, in y, M, w, d, H, m or s", steps)
		}
		if count, err := strconv.Atoi(step[1]); err == nil {
			t = shift(t, count, step[2])
		} else {
			t = startOf(t, step[2])
		}
		steps = steps[len(step[0]):]
	}
	switch m[2] {
	case "":
		return t.Format(time.DateTime), nil
	case "unix":
		return strconv.FormatInt(t.Unix(), 10), nil
	case "unixMillis":
		return strconv.FormatInt(t.UnixMilli(), 10), nil
	}
	pattern, err := engine.CompilePattern(m[2])
	if err != nil {
		return "", err
	}
	return pattern.Format(t), nil
}

// onDate is a time on another date with the same wall clock, or the one after it where summer time skips that.
func onDate(t time.Time, year int, month time.Month, day int) time.Time {
	wall := time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), 0, time.UTC)
	return time.Unix(engine.UnixTime(t.Location(), wall.Unix()), 0).In(t.Location())
}

// shift counts days and longer by the calendar, and the rest by the clock.
func shift(t time.Time, count int, unit string) time.Time {
	year, month, day := t.Date()
	switch unit {
	case "y":
		return shift(t, 12*count, "M")
	case "M":
		// A month before 31 March is the end of February.
		month += time.Month(count)
		return onDate(t, year, month, min(day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()))
	case "w":
		return onDate(t, year, month, day+7*count)
	case "d":
		return onDate(t, year, month, day+count)
	}
	return t.Add(time.Duration(count) * map[string]time.Duration{"H": time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second}[unit])
}

// startOf takes Monday for the start of a week.
func startOf(t time.Time, unit string) time.Time {
	year, month, day := t.Date()
	switch unit {
	case "y":
		month, day = time.January, 1
	case "M":
		day = 1
	case "w":
		day -= (int(t.Weekday()) + 6) % 7
	case "H", "h":
		return shift(t, -60*t.Minute()-t.Second(), "s")
	case "m":
		return shift(t, -t.Second(), "s")
	case "s":
		return t
	}
	return onDate(time.Date(2000, 1, 1, 0, 0, 0, 0, t.Location()), year, month, day)
}

// Package cron reads Quartz's cron expressions and crontab's five fields. Go's
// libraries lack one or the other, and each has its own way with summer time.
package cron

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	firstYear, lastYear = 1970, 2199
	maxLength           = 1024
)

// field is one position of an expression. Its names start at low.
type field struct {
	label     string
	low, high int
	names     string
}

const weekdays = "SUN MON TUE WED THU FRI SAT"

// set says which values of a field match.
type set []bool

// Parse reads an expression of five fields as crontab does, and one of six or seven as Quartz does.
func Parse(text string, zone *time.Location) (*Schedule, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("is longer than %d characters", maxLength)
	}
	text = strings.ToUpper(strings.TrimSpace(text))
	if long, ok := map[string]string{
		"@HOURLY": "0 * * * *", "@DAILY": "0 0 * * *", "@MIDNIGHT": "0 0 * * *", "@WEEKLY": "0 0 * * 0",
		"@MONTHLY": "0 0 1 * *", "@YEARLY": "0 0 1 1 *", "@ANNUALLY": "0 0 1 1 *",
	}[text]; ok {
		text = long
	}
	words := strings.Fields(text)
	crontab := len(words) == 5
	if crontab {
		words = slices.Insert(words, 0, "0")
	}
	if len(words) < 6 || len(words) > 7 {
		return nil, fmt.Errorf(`has %d fields: write five, as in "30 2 * * *", or Quartz's six with seconds first, as in "0 30 2 * * ?"`, len(words))
	}
	words = append(words, "*")
	s := &Schedule{zone: zone}
	var errs [6]error
	s.seconds, errs[0] = field{label: "second", high: 59}.parse(words[0])
	s.minutes, errs[1] = field{label: "minute", high: 59}.parse(words[1])
	s.hours, errs[2] = field{label: "hour", high: 23}.parse(words[2])
	s.months, errs[3] = field{"month", 1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"}.parse(words[4])
	s.years, errs[4] = field{label: "year", low: firstYear, high: lastYear}.parse(words[6])
	s.onDay, errs[5] = parseDays(words[3], words[5], crontab)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s.hourly = !slices.Contains(s.hours, false)
	return s, nil
}

func (f field) parse(text string) (set, error) {
	matches := make(set, f.high+1)
	for item := range strings.SplitSeq(text, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		step, size := 1, f.high-f.low+1
		if stepped {
			if step, _ = strconv.Atoi(stepText); step < 1 || step > size {
				return nil, fmt.Errorf("the %s's step in %q must be from 1 to %d", f.label, item, size)
			}
		}
		from, to, err := f.span(span, stepped)
		if err != nil {
			return nil, err
		}
		// A range such as FRI-MON goes round.
		for i := 0; i <= (to-from+size)%size; i += step {
			matches[f.low+(from-f.low+i)%size] = true
		}
	}
	return matches, nil
}

func (f field) span(text string, stepped bool) (from, to int, err error) {
	if text == "*" || text == "" && stepped {
		return f.low, f.high, nil
	}
	first, last, isRange := strings.Cut(text, "-")
	switch from, err = f.value(first); {
	case err != nil:
	case isRange:
		to, err = f.value(last)
	case stepped:
		to = f.high
	default:
		to = from
	}
	return from, to, err
}

func (f field) value(text string) (int, error) {
	if i := slices.Index(strings.Fields(f.names), text); i >= 0 {
		return f.low + i, nil
	}
	v, err := strconv.Atoi(text)
	if err != nil || v < f.low || v > f.high {
		return 0, fmt.Errorf("the %s %q must be from %d to %d", f.label, text, f.low, f.high)
	}
	return v, nil
}

func parseDays(ofMonth, ofWeek string, crontab bool) (func(time.Time) bool, error) {
	open := func(text string) bool { return text == "*" || text == "?" }
	switch {
	case ofMonth == "?" && ofWeek == "?":
		return nil, errors.New("has ? for both the day of the month and the day of the week: make one of them *")
	case !crontab && !open(ofMonth) && !open(ofWeek):
		return nil, errors.New("sets both the day of the month and the day of the week, which Quartz does not allow: make one of them ?")
	}
	inMonth, monthErr := parseDayOfMonth(strings.ReplaceAll(ofMonth, "?", "*"))
	inWeek, weekErr := parseDayOfWeek(strings.ReplaceAll(ofWeek, "?", "*"), crontab)
	// To crontab, two fields that do not start with * are alternatives.
	either := !strings.ContainsAny(ofMonth[:1]+ofWeek[:1], "*?")
	return func(day time.Time) bool {
		if either {
			return inMonth(day) || inWeek(day)
		}
		return inMonth(day) && inWeek(day)
	}, errors.Join(monthErr, weekErr)
}

var specialDay = regexp.MustCompile(`^(?:(L)(?:-(\d\d?))?(W)?|(\d+)(W))$`)

func daysIn(day time.Time) int { return day.AddDate(0, 1, 1-day.Day()).AddDate(0, 0, -1).Day() }

func parseDayOfMonth(text string) (func(time.Time) bool, error) {
	f := field{label: "day of the month", low: 1, high: 31}
	m := specialDay.FindStringSubmatch(text)
	if m == nil {
		days, err := f.parse(text)
		return func(day time.Time) bool { return days[day.Day()] }, err
	}
	back, _ := strconv.Atoi(m[2]) // Without it, the last day itself.
	fixed, err := f.value(m[4])
	if m[1] != "" {
		err = nil
	}
	return func(day time.Time) bool {
		wanted, last := fixed, daysIn(day)
		if m[1] != "" {
			wanted = last - back
		}
		if m[3]+m[5] != "" && wanted >= 1 && wanted <= last {
			wanted = nearestWeekday(day.AddDate(0, 0, wanted-day.Day()), last)
		}
		return day.Day() == wanted
	}, err
}

// nearestWeekday stays within the month.
func nearestWeekday(day time.Time, last int) int {
	switch weekday := day.Weekday(); {
	case weekday == time.Saturday && day.Day() == 1:
		return 3
	case weekday == time.Saturday:
		return day.Day() - 1
	case weekday == time.Sunday && day.Day() == last:
		return last - 2
	case weekday == time.Sunday:
		return day.Day() + 1
	}
	return day.Day()
}

func parseDayOfWeek(text string, crontab bool) (func(time.Time) bool, error) {
	f := field{"day of the week", 1, 7, weekdays}
	if crontab {
		f.low = 0 // And 7 is Sunday again.
	}
	nth := func(time.Time) bool { return true }
	if name, number, ok := strings.Cut(text, "#"); ok {
		week, err := field{label: "week after #", low: 1, high: 5}.value(number)
		if err != nil {
			return nil, err
		}
		text, nth = name, func(day time.Time) bool { return (day.Day()+6)/7 == week }
	} else if text == "L" {
		text = "SAT"
	} else if name, ok := strings.CutSuffix(text, "L"); ok {
		text, nth = name, func(day time.Time) bool { return day.Day()+7 > daysIn(day) }
	}
	days, err := f.parse(text)
	return func(day time.Time) bool {
		return (days[f.low+int(day.Weekday())] || crontab && days[7] && day.Weekday() == time.Sunday) && nth(day)
	}, err
}

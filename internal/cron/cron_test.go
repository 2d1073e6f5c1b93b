package cron_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/reugn/go-quartz/quartz"
	"pgregory.net/rapid"

	"github.com/dray-sync/dray/internal/cron"
	"github.com/dray-sync/dray/internal/seeded"
)

func TestFirings(t *testing.T) {
	const layout = "01-02 15:04:05-07"
	for _, c := range [][4]string{
		{"0 0/5 * * * ?", "Asia/Shanghai", "01-01 00:04:59+08", "01-01 00:05:00+08, 01-01 00:10:00+08"},
		{"0 0 2 L * ?", "UTC", "01-31 02:00:00+00", "02-28 02:00:00+00, 03-31 02:00:00+00"},
		{"0 0 0 L-2 * ?", "UTC", "02-01 00:00:00+00", "02-26 00:00:00+00"},
		{"0 0 0 LW * ?", "UTC", "05-01 00:00:00+00", "05-29 00:00:00+00, 06-30 00:00:00+00"},
		{"0 0 0 1W * ?", "UTC", "07-15 00:00:00+00", "08-03 00:00:00+00, 09-01 00:00:00+00"},
		{"0 0 0 ? * 6#3", "UTC", "01-01 00:00:00+00", "01-16 00:00:00+00, 02-20 00:00:00+00"},
		{"0 0 0 ? * friL", "UTC", "01-01 00:00:00+00", "01-30 00:00:00+00"},
		{"0 0 0 ? * L", "UTC", "01-01 00:00:00+00", "01-03 00:00:00+00, 01-10 00:00:00+00"},
		{"0 0 23-1 ? * 1", "UTC", "01-01 00:00:00+00", "01-04 00:00:00+00, 01-04 01:00:00+00, 01-04 23:00:00+00"},
		{"0 0 * * 1", "UTC", "01-01 00:00:00+00", "01-05 00:00:00+00"},
		{"0 0 * * 6-7", "UTC", "01-01 00:00:00+00", "01-03 00:00:00+00, 01-04 00:00:00+00, 01-10 00:00:00+00"},
		{"0 0 6 * mon", "UTC", "01-01 00:00:00+00", "01-05 00:00:00+00, 01-06 00:00:00+00, 01-12 00:00:00+00"},
		{"@monthly", "UTC", "01-01 00:00:00+00", "02-01 00:00:00+00"},
		{"30 2 * * *", "America/New_York", "03-07 03:00:00-05", "03-08 03:00:00-04, 03-09 02:30:00-04"},
		{"30 1 * * *", "America/New_York", "11-01 00:00:00-04", "11-01 01:30:00-04, 11-02 01:30:00-05"},
		{"30 1 * * *", "America/New_York", "11-01 01:10:00-05", "11-02 01:30:00-05"},
		{"30 * * * *", "America/New_York", "11-01 01:00:00-04", "11-01 01:30:00-04, 11-01 01:30:00-05, 11-01 02:30:00-05"},
		{"30 * * * *", "America/New_York", "03-08 01:00:00-05", "03-08 01:30:00-05, 03-08 03:30:00-04"},
	} {
		zone, _ := time.LoadLocation(c[1])
		s, err := cron.Parse(c[0], zone)
		if err != nil {
			t.Fatal(c[0], err)
		}
		start, _ := time.Parse("2006-"+layout, "2026-"+c[2])
		at := start
		for want := range strings.SplitSeq(c[3], ", ") {
			if at = s.Next(at); at.Format(layout) != want {
				t.Errorf("%s: got %s, want %s", c[0], at.Format(layout), want)
			}
		}
		if latest := s.Latest(start, at.Add(time.Minute)); !latest.Equal(at) || !s.Latest(at, at).IsZero() {
			t.Errorf("%s: the latest is %s, want %s", c[0], latest, at)
		}
	}
}

func TestRefusalsGiveTheReason(t *testing.T) {
	for text, want := range map[string]string{
		"* * * *": "has 4 fields", "0 0 24 * * ?": `hour "24"`, "0,60 * * * * ?": `second "60"`, "*/0 * * * *": "step", "0 0 0 1 * MON": "both",
		"0 0 0 ? * 0": "from 1 to 7", "0 0 0 ? * 2#6": "week after #", "0 0 0 32W * ?": "day of the month", "0 0 0 ? * ?": "make one of them *",
	} {
		if _, err := cron.Parse(text, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAnIndependentParserAgrees(t *testing.T) {
	seeded.Check(t, 500, func(t *rapid.T) {
		text := rapid.StringMatching(`(0|\*/7|5,40) (\*|1[0-9]|3/20) (\*|[0-9]-17|2) ((\*|[1-9]|L|L-3|1[0-9]W|LW|2/5) (\*|FEB|3-7) \?|\? (\*|JUN) ([1-7]|MON-FRI|[1-7]L|[1-7]#[1-4]))`).Draw(t, "cron")
		at := time.Unix(rapid.Int64Range(1.7e9, 2e9).Draw(t, "time"), 0)
		own, err := cron.Parse(text, time.UTC)
		other, otherErr := quartz.NewCronTrigger(text)
		if err != nil || otherErr != nil {
			t.Fatal(err, otherErr)
		}
		if want, _ := other.NextFireTime(at.UnixNano()); own.Next(at).UnixNano() != want {
			t.Fatalf("after %s: got %s, want %s", at.UTC(), own.Next(at), time.Unix(0, want).UTC())
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("0 0/5 1-3 LW * ? 2030")
	f.Add("*/2 1,2 3 jan fri#2")
	zone, _ := time.LoadLocation("Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string) {
		at := time.Unix(1.8e9, 0)
		if s, err := cron.Parse(text, zone); err == nil && !s.Next(at).IsZero() && !s.Next(at).After(at) {
			t.Errorf("%s goes back", text)
		}
	})
}

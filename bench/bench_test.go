package main

import (
	"context"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dray-sync/dray/internal/testserver"
)

var servers = testserver.NewPool()

func TestMain(m *testing.M) {
	defer servers.Close()
	m.Run()
}

func newTestRunner(t *testing.T) *runner {
	progress := log.New(t.Output(), "", 0)
	return &runner{repeats: 1, progress: progress, lab: newLab(t.TempDir(),
		databases{servers.Postgres(t), servers.Postgres(t)},
		databases{servers.MySQL(t, testserver.MariaDB), servers.MySQL(t, testserver.MariaDB)}, progress)}
}

func TestEveryReferenceReproducesTheSource(t *testing.T) {
	// Only Dray can make the Parquet source, and those cases' references are those of others.
	cases := slices.DeleteFunc(speedCases(settings{rows: 501}), func(c speedCase) bool { return c.from == parquet })
	results, err := newTestRunner(t).runCases(t.Context(), cases, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range results.speed {
		if result.reference.move != nil && !result.rival.measured() {
			t.Errorf("%s: %s was not measured", result.name(), result.reference.name)
		}
	}
}

func TestWrongOutputFailsTheRun(t *testing.T) {
	r := newTestRunner(t)
	for _, damage := range []string{
		"DELETE FROM copied WHERE id = 7",
		"UPDATE copied SET note = '' WHERE note IS NULL",
		"UPDATE copied SET score = score::real WHERE id = 7",
		"UPDATE copied SET created_at = created_at + interval '8 hours' WHERE id = 7",
	} {
		r.dray = func(ctx context.Context, l *lab, _ route, data table) (usage, error) {
			used, err := copyPipe().move(ctx, l, data)
			l.postgres.target.Exec(t, damage)
			return used, err
		}
		results, err := r.runCases(t.Context(), speedCases(settings{rows: 100})[:1], nil)
		if err == nil || !results.speed[0].dray.failed || !results.speed[0].rival.measured() {
			t.Errorf("%s: got %+v, %v; want only Dray's run to fail", damage, results, err)
		}
	}
}

func TestDigestIgnoresOrderAndSpellingButNotRepeats(t *testing.T) {
	const (
		first      = "1,2,王,a,\"b, c\",1.50,0.0001,2020-01-02 03:04:05,2020-01-02,1\n"
		firstAgain = "1,2,\"王\",a,\"b, c\",1.5,1.0E-4,2020-01-02 03:04:05,2020-01-02,true\n"
		second     = "2,2,李,\\N,d,100,7,2020-01-02 03:04:05,2020-01-02,0\n"
	)
	of := func(text string) digest {
		sum := newDigester(table{})
		if err := sum.read(strings.NewReader(text), csvFormat()); err != nil {
			t.Fatal(err)
		}
		return sum.digest
	}
	if a, b := of(first+second), of(second+firstAgain); a != b {
		t.Errorf("the same rows gave %s and %s", a, b)
	}
	if a, b := of(first+first), of(second+second); a == b {
		t.Errorf("different rows both gave %s", a)
	}
}

func TestRowsHaveAbout140Bytes(t *testing.T) {
	const rows = 1000
	total := 0
	for i := range rows {
		total += len(strings.Join(table{}.row(2_500_000+i), ",")) + 1
	}
	if mean := total / rows; mean < 135 || mean > 145 {
		t.Errorf("mean row has %d bytes", mean)
	}
}

func TestSummaryMustAccountForEveryRow(t *testing.T) {
	for text, wantOK := range map[string]bool{
		`{"id":"r","state":"succeeded","read":10,"written":10,"dirty":0}`: true,
		`{"state":"succeeded","read":10,"written":9,"dirty":1}`:           false,
		`{"state":"failed","read":10,"written":10}`:                       false,
		``: false,
	} {
		if err := checkSummary([]byte(text), 10); (err == nil) != wantOK {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestVerdicts(t *testing.T) {
	took := func(seconds ...int) (o outcome) {
		for _, s := range seconds {
			o.runs = append(o.runs, usage{wall: time.Duration(s) * time.Second})
		}
		return o
	}
	peaked := func(megabytes int64) outcome { return outcome{runs: []usage{{peakBytes: megabytes * megabyte}}} }
	speed, memory := speedCase{maxRatio: 1.3}, memoryCase{maxBytes: 200 * megabyte, maxGrowth: 1.2}
	for name, test := range map[string]struct{ cells, want []string }{
		"median within the goal": {speedResult{speedCase: speed, dray: took(90, 12, 11), rival: took(9, 11)}.cells(), []string{"1.20 (1.3)"}},
		"too slow":               {speedResult{speedCase: speed, dray: took(14), rival: took(10)}.cells(), []string{"**1.40** (1.3)"}},
		"failed":                 {speedResult{speedCase: speed, dray: outcome{failed: true}, rival: took(10)}.cells(), []string{"FAILED"}},
		"level memory":           {memoryResult{memory, peaked(110), peaked(100)}.cells(), []string{"110", "yes"}},
		"growing memory":         {memoryResult{memory, peaked(130), peaked(100)}.cells(), []string{"**no**"}},
		"too much memory":        {memoryResult{memory, peaked(201), peaked(201)}.cells(), []string{"**no**"}},
	} {
		for _, want := range test.want {
			if !slices.Contains(test.cells, want) {
				t.Errorf("%s: %q lacks %q", name, test.cells, want)
			}
		}
	}
}

//go:build linux

package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/internal/testserver/fleet"
)

var (
	schedules = flag.Int("schedules", len(faultKinds), "how many schedules to run")
	firstSeed = flag.Int("seed", 0, "the first schedule's seed")

	servers  = testserver.NewPool()
	programs string
	built    = sync.OnceValue(func() error {
		if err := fleet.Build(filepath.Join(programs, "nats-server"), fleet.NATSPackage); err != nil {
			return err
		}
		return fleet.Build(filepath.Join(programs, "dray"), "../cmd/dray")
	})
)

func TestMain(m *testing.M) {
	programs, _ = os.MkdirTemp("", "dray-chaos-")
	defer os.RemoveAll(programs)
	defer servers.Close()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryRowLandsOnce(t *testing.T) {
	check(t, built())
	var mu sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%4d  %s", tally[name], name)
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			trial := newTrial(t, newSchedule(seed), filepath.Join(programs, "dray"))
			if found := trial.run(); len(found) > 0 {
				t.Errorf("%s\nagain: make chaos CHAOSFLAGS='-seed %d -schedules 1'", strings.Join(found, "\n"), seed)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, event := range trial.events {
				tally[event]++
			}
		})
	}
}

// A check that cannot fail proves nothing.
func TestWithoutLedgerAndFenceRowsAreDoubled(t *testing.T) {
	t.Parallel()
	check(t, built())
	source, err := filepath.Abs("../plugins/internal/sqlwrite/step.go")
	check(t, err)
	code, err := os.ReadFile(source)
	check(t, err)
	maimed := strings.NewReplacer(`s.ledger != ""`, "false", "return s.fence.Check(ctx)", "return nil").Replace(string(code))
	dir := t.TempDir()
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {source: dir + "/step.go"}})
	check(t, os.WriteFile(dir+"/step.go", []byte(maimed), 0o600))
	check(t, os.WriteFile(dir+"/overlay.json", overlay, 0o600))
	check(t, fleet.Build(dir+"/dray", "../cmd/dray", "-overlay", dir+"/overlay.json"))

	for _, target := range []string{postgres, mysql} {
		s := schedule{source: files, target: target, nodes: 1, faults: []fault{{kind: cutAfterCommit, at: 0.2}}}
		if found := strings.Join(newTrial(t, s, dir+"/dray").run(), "\n"); !strings.Contains(found, "the target has 0 rows lost and") {
			t.Errorf("%s: no doubled rows were found, only: %s", target, found)
		}
	}
}

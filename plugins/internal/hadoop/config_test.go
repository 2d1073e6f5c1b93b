package hadoop

import (
	"testing"
	"time"
)

func TestTheHeartbeatHasHadoopsUnits(t *testing.T) {
	for interval, want := range map[string]time.Duration{
		"": 3 * time.Second, "2": 2 * time.Second, "2s": 2 * time.Second, "3000ms": 3 * time.Second, "1m": time.Minute,
	} {
		s, err := Config{"dfs.heartbeat.interval": interval, "dfs.namenode.heartbeat.recheck-interval": "0"}.settings(time.Minute)
		if err != nil || s.deadAfter != 10*want+5*time.Second {
			t.Errorf("with %q a node is dead after %s, %v", interval, s.deadAfter, err)
		}
	}
	if _, err := (Config{"dfs.heartbeat.interval": "3k"}).settings(time.Minute); err == nil {
		t.Error("a size passes for a length of time")
	}
}

func TestASizeHasOneUnitAtMost(t *testing.T) {
	for text, want := range map[string]int64{"5": 5, "128M": 128 << 20, "2g": 2 << 30, "1mk": -1, "9999999999g": -1} {
		got, err := Config{"size": text}.Number("size", 0)
		if err != nil {
			got = -1
		}
		if got != want {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

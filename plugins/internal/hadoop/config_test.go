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

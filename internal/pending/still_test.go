package pending

import (
	"testing"
	"time"
)

func TestWhatAPhaseTellsSaysWhetherItStandsStill(t *testing.T) {
	_, watch := Start(t.Context())
	defer watch.Close()
	began := call{peer: Peer{Name: "PostgreSQL at db:5432"}, doing: "preSql[0]", since: time.Now()}
	for _, c := range []struct {
		wait Wait
		want bool
	}{
		{Wait{}, true},
		{Wait{call: began, Long: true}, true},
		{Wait{call: began, Long: true, For: time.Minute, Sight: Sight{State: Locked}}, true},
		{Wait{call: began, Long: true, For: time.Minute, Sight: Sight{State: Silent}}, true},
		{Wait{call: began, Long: true, For: time.Minute, Sight: Sight{State: Working}}, false},
	} {
		r := &Running{Phase: Phase{Doing: "preparing"}, watch: watch, stopTry: func(error) {}}
		r.heed(c.wait, time.Minute)
		if r.told == "" || StandsStill(r.told) != c.want {
			t.Errorf("%q: want %t", r.told, c.want)
		}
	}
}

package service

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/dray-sync/dray/messages"
)

func (s *Service) newLists() Lists { return s.ListsOn(s.NewRunIndex(), s.Jobs().NewIndex()) }

func putRun(t *testing.T, s *Service, id, job string, state messages.RunState, ago time.Duration, change func(*messages.Run)) {
	run := messages.Run{Group: "default", Term: 1, Status: messages.Status{ID: id, Job: job, State: state}}
	run.Submitted = time.Now().Add(-ago)
	if state.Final() {
		run.Ended, run.Error = run.Submitted, "error of "+id
	}
	if change != nil {
		change(&run)
	}
	check(t, s.Bus.CreateChild(t.Context(), run))
}

func putJob(t *testing.T, s *Service, name string, change func(*messages.StoredJob)) {
	_, err := s.Bus.ChangeJob(t.Context(), name, func(j *messages.StoredJob) (bool, error) {
		*j = messages.StoredJob{Name: name, Group: "default", Revisions: []messages.Revision{{Number: 1}}}
		change(j)
		return true, nil
	})
	check(t, err)
}

// wantConcerns compares the names in each kind of concern.
func wantConcerns(t *testing.T, l Lists, want map[string]string) Overview {
	t.Helper()
	overview, err := l.Overview(t.Context())
	check(t, err)
	got := map[string]string{}
	for _, c := range overview.Concerns {
		var names []string
		for _, trouble := range c.Troubles {
			names = append(names, trouble.Job+trouble.Group)
		}
		if got[c.Kind] = strings.Join(names, " "); c.More > 0 {
			got[c.Kind] += fmt.Sprintf(" +%d", c.More)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	return overview
}

func TestTheOverviewTellsOfRunsThatNeedSomeone(t *testing.T) {
	s := start(t)
	lists := s.newLists()
	if !wantConcerns(t, lists, nil).Figures.New {
		t.Error("the fleet is not new")
	}
	putRun(t, s, "a1", "mended", messages.RunFailed, 2*time.Hour, nil)
	putRun(t, s, "a2", "mended", messages.RunSucceeded, time.Hour, func(r *messages.Run) { r.Counts.Written = 7 })
	putRun(t, s, "b1", "broke", messages.RunSucceeded, 2*time.Hour, nil)
	putRun(t, s, "b2", "broke", messages.RunFailed, time.Hour, nil)
	putRun(t, s, "b2_p0", "table", messages.RunFailed, time.Hour, nil)
	putRun(t, s, "c", "hook", messages.RunHookFailed, time.Minute, nil)
	putRun(t, s, "d", "old", messages.RunFailed, 25*time.Hour, nil)
	putRun(t, s, "e", "cancelled", messages.RunCancelled, time.Hour, nil)
	putRun(t, s, "f", "alert", messages.RunFailed, time.Hour, func(r *messages.Run) { r.Cause.Kind = messages.ByLate })
	putRun(t, s, "g", "stored", messages.RunFailed, time.Hour, func(r *messages.Run) { r.Cause.Revision = 1 })
	for i, waiting := range []string{
		"task 3 is writing the target: it waits for a lock",
		"still planning after 30s: has waited 30s for MySQL at db:3306",
		"waiting for PostgreSQL at db:5432 until 10:00:00 UTC: connection refused",
		`waiting for a hook service of group "default": start one with ` + "`dray hooks`",
		`waiting for a free channel in group "default"`,
		"waiting for the job's other runs to end",
		"building indexes and checking constraints",
		"preparing: preSql[0]: has waited 10s for PostgreSQL at db:5432: it waits for a lock",
	} {
		putRun(t, s, fmt.Sprint("w", i), fmt.Sprint(i), messages.RunRunning, time.Duration(i)*time.Minute,
			func(r *messages.Run) { r.Waiting = waiting })
	}
	o := wantConcerns(t, lists, map[string]string{FailedRun: "hook broke", HeldUpRun: "0 1 2 3 7"})
	if f := o.Figures; f.New || f.Succeeded != 2 || f.Written != 7 || o.Concerns[0].Troubles[1].Why != "error of b2" {
		t.Errorf("got %+v and %+v", f, o.Concerns)
	}

	check(t, s.Bus.ForgetRun(t.Context(), messages.Run{Group: "default", Status: messages.Status{ID: "c"}}))
	lists.Runs.swept = time.Time{}
	wantConcerns(t, lists, map[string]string{FailedRun: "broke", HeldUpRun: "0 1 2 3 7"})
}

func TestTheOverviewTellsOfJobsAndTheirGroups(t *testing.T) {
	s := start(t)
	lists := s.newLists()
	failed := func(run string, ago time.Duration) messages.Outcome {
		return messages.Outcome{Run: run, State: messages.RunFailed, Ended: time.Now().Add(-ago)}
	}
	for i := range 12 {
		putJob(t, s, fmt.Sprint(i), func(j *messages.StoredJob) { j.Last = failed("gone", time.Duration(i)*time.Hour) })
	}
	putRun(t, s, "again", "resumed", messages.RunRunning, 0, nil)
	putJob(t, s, "resumed", func(j *messages.StoredJob) { j.Last = failed("again", 0) })
	putJob(t, s, "off", func(j *messages.StoredJob) { j.Last, j.Disabled, j.Group = failed("gone", 0), true, "idle" })
	putJob(t, s, "follows", func(j *messages.StoredJob) {
		j.Last, j.Rules.Follow = failed("gone", 0), true
		j.Active = []messages.Active{{Admitted: time.Now().Add(-time.Hour)}}
	})
	putJob(t, s, "late", func(j *messages.StoredJob) { j.Deadlines.Late = &messages.LateFiring{Why: "slow"} })
	putJob(t, s, "blind", func(j *messages.StoredJob) { j.Trouble, j.Group = "cannot look", "edge" })
	want := map[string]string{
		FailedJob: "0 1 2 3 4 5 6 7 8 9 +2", LateJob: "late", BadTrigger: "blind",
		NoPlanner: "default edge", NoExecutor: "default edge",
	}
	wantConcerns(t, lists, want)

	check(t, s.Bus.RemoveJob(t.Context(), "blind"))
	putJob(t, s, "0", func(*messages.StoredJob) {})
	delete(want, BadTrigger)
	want[FailedJob], want[NoPlanner], want[NoExecutor] = "1 2 3 4 5 6 7 8 9 10 +1", "default", "default"
	wantConcerns(t, lists, want)
}

func TestTheOverviewTellsOfStreamsThatLagMoreThanTheyShould(t *testing.T) {
	s := start(t)
	streams := messages.Streams{Shelf: s.Bus.Shelf()}
	putRun(t, s, "open", "led", messages.RunRunning, 0, nil)
	measured := time.Now()
	for name, c := range map[string]struct {
		rules  *messages.Rules
		holder string
		status messages.StreamStatus
	}{
		"behind":  {&messages.Rules{Follow: true}, "", messages.StreamStatus{LagSeconds: 400}},
		"close":   {&messages.Rules{Follow: true}, "", messages.StreamStatus{LagSeconds: 20}},
		"allowed": {&messages.Rules{Follow: true, Deadline: time.Hour}, "", messages.StreamStatus{LagSeconds: 400}},
		"weekly":  {&messages.Rules{}, "", messages.StreamStatus{LagSeconds: 500_000}},
		"late":    {&messages.Rules{}, "", messages.StreamStatus{Late: true}},
		"led":     {nil, "open", messages.StreamStatus{LagSeconds: 400}},
		"loading": {nil, "open", messages.StreamStatus{Stale: 1}},
		"reset":   {nil, "", messages.StreamStatus{Stale: 1}},
		"left":    {nil, "", messages.StreamStatus{LagSeconds: 500_000}},
		"away":    {nil, "", messages.StreamStatus{Trouble: "refused"}},
	} {
		if c.rules != nil {
			putJob(t, s, name, func(j *messages.StoredJob) { j.Rules = *c.rules; j.Rules.LogSource = "db" })
		}
		c.status.Measured = measured
		check(t, streams.Add(t.Context(), name))
		check(t, streams.Change(t.Context(), name, func(r *messages.StreamRecord) {
			*r = messages.StreamRecord{Job: name, Holder: c.holder, Status: c.status}
		}))
	}
	wantConcerns(t, s.newLists(), map[string]string{
		LaggingStream: "behind late led", StaleStream: "away left reset", NoPlanner: "default", NoExecutor: "default",
	})
}

func TestRunsAreFoundByWordsAndTimes(t *testing.T) {
	noon := time.Date(2024, 1, 31, 12, 0, 0, 0, time.UTC)
	run := messages.Listing{Summary: messages.Summary{ID: "20240131-120000-abcdefghij", Job: "daily orders_p1"}, Submitted: noon}
	for filter, want := range map[RunFilter]bool{
		{Search: " orders  DAILY "}: true, {Search: "0-ABC orders"}: true, {Search: "orders weekly"}: false,
		{Search: run.ID + "_p3"}: true, {Search: "hij_p3_v0"}: true, {Search: "hij_orders"}: false, {Search: "_p2"}: false,
		{From: noon}: true, {From: noon.Add(1)}: false, {To: noon}: false, {From: noon, To: noon.Add(1)}: true,
	} {
		if filter.Matches(run) != want {
			t.Errorf("%+v does not give %v", filter, want)
		}
	}
}

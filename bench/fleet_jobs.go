package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

// storedJobs has 5,000 jobs fire evenly over ten minutes, and watches one minute of it. Two planners race for each firing.
func storedJobs(f *benchFleet) ([]finding, error) {
	const jobs, period, withSubject, events, watched = 5000, 600, 50, 500, time.Minute
	put := []string{"jobs", "put"}
	start := time.Now().Add(90 * time.Second).UTC()
	for i := range jobs {
		at := start.Add(time.Duration(i%period) * time.Second)
		keys := object{
			"setting": object{"speed": object{"channel": 1}}, "schedule": object{"cron": at.Format("5 4 15 * * ?"), "timeZone": "UTC"},
			"content": []object{{"reader": constantRows(1), "writer": plugin{"streamwriter", object{"print": false}}}},
		}
		if i >= jobs-withSubject {
			keys["triggers"] = []object{{"subject": fmt.Sprint("bench.", jobs-1-i)}}
		}
		text, err := json.Marshal(keys)
		put = append(put, fmt.Sprintf("%d.json", i))
		if err := errors.Join(err, os.WriteFile(filepath.Join(f.Dir, put[len(put)-1]), text, 0o600)); err != nil {
			return nil, err
		}
	}
	_, err := f.ready("planner")
	if err := errors.Join(err, f.addExecutors(1, 16), f.Command(f.ctx, put...).Run()); err != nil {
		return nil, err
	}
	conn, err := nats.Connect(f.url)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for i := range events {
		time.Sleep(time.Until(start.Add(watched * time.Duration(i) / events)))
		if _, err := conn.Request(fmt.Sprint("bench.", i%withSubject), nil, time.Second); err != nil {
			return nil, err
		}
	}
	time.Sleep(2 * time.Second)
	delays, err := f.delaysToFirstTask(start.Add(watched))
	var findings []finding
	for _, kind := range []messages.CauseKind{messages.ByCron, messages.BySubject} {
		took := slices.Sorted(slices.Values(delays[kind]))
		if len(took) < events {
			return nil, errors.Join(err, fmt.Errorf("only %d runs were started by %s", len(took), kind))
		}
		p99 := took[len(took)*99/100]
		findings = append(findings, finding{
			fmt.Sprintf("from a %s firing to its first task, with %d jobs", kind, jobs),
			fmt.Sprintf("median %d ms, p99 %d ms", took[len(took)/2].Milliseconds(), p99.Milliseconds()), "p99 ≤ 200ms", p99 <= 200*time.Millisecond,
		})
	}
	began := time.Now()
	list, listErr := planner.Jobs{Bus: f.bus}.List(f.ctx)
	return append(findings, finding{what: fmt.Sprintf("listing %d jobs", len(list)), figure: seconds(time.Since(began)) + " s"}), errors.Join(err, listErr)
}

func (f *benchFleet) delaysToFirstTask(before time.Time) (map[messages.CauseKind][]time.Duration, error) {
	delays := map[messages.CauseKind][]time.Duration{}
	var taskErr error
	err := f.bus.EachRun(f.ctx, func(run messages.Run) bool {
		if run.Cause.Time.After(before) {
			return true
		}
		var task messages.Task
		if task, taskErr = f.bus.Task(f.ctx, run.ID, 0); taskErr == nil && len(task.Attempts) > 0 {
			delays[run.Cause.Kind] = append(delays[run.Cause.Kind], task.Attempts[0].Started.Sub(run.Cause.Time))
		}
		return taskErr == nil
	})
	return delays, errors.Join(err, taskErr)
}

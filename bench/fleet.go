package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dray-sync/dray/internal/testserver/fleet"
	"github.com/dray-sync/dray/messages"
)

// fleetLease is the default one.
const fleetLease = 15 * time.Second

// fleetCase measures the control plane, on a fleet of its own with a stock NATS and one planner.
type fleetCase struct {
	name    string
	measure func(f *benchFleet) ([]finding, error)
}

// finding is a figure and its goal.
type finding struct {
	what, figure, goal string
	met                bool
}

func (f finding) cells() []string {
	if f.goal == "" {
		return []string{f.what, f.figure, notMeasured, notMeasured}
	}
	return []string{f.what, f.figure, f.goal, verdict(f.met)}
}

func within(what string, took, limit time.Duration) finding {
	return finding{what, seconds(took) + " s", "≤ " + limit.String(), took <= limit}
}

type benchFleet struct {
	*fleet.Fleet
	ctx     context.Context
	lab     *lab
	bus     *messages.Bus
	url     string
	planner *fleet.Process
}

func (r *runner) runFleetCases(ctx context.Context, cases []fleetCase) (findings []finding, err error) {
	if len(cases) == 0 || r.binary == "" {
		return nil, nil
	}
	nats := filepath.Join(r.lab.dir, "nats-server")
	if err := fleet.Build(nats, fleet.NATSPackage); err != nil {
		return nil, err
	}
	for _, c := range cases {
		r.progress.Print(c.name)
		found, caseErr := r.onNewFleet(ctx, nats, c.measure)
		if findings = append(findings, found...); caseErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.name, caseErr))
		}
	}
	return findings, err
}

func (r *runner) onNewFleet(ctx context.Context, nats string, measure func(*benchFleet) ([]finding, error)) ([]finding, error) {
	dir, err := os.MkdirTemp(r.lab.dir, "fleet-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	forgetOwnPeak()
	f := &benchFleet{Fleet: &fleet.Fleet{Dir: dir, Dray: r.binary, NATS: nats, Env: []string{"DRAY_LEASE=" + fleetLease.String()}}, ctx: ctx, lab: r.lab}
	cluster, err := f.StartNATS(ctx, 1, "")
	defer func() {
		f.Close()
		cluster.Close()
	}()
	if err != nil {
		return nil, err
	}
	if f.planner, err = f.ready("planner"); err != nil {
		return nil, err
	}
	if f.bus, err = messages.Connect(ctx, messages.Options{URL: cluster.URL}); err != nil {
		return nil, err
	}
	defer f.bus.Close()
	f.url = cluster.URL
	return measure(f)
}

func (f *benchFleet) ready(args ...string) (*fleet.Process, error) {
	p, err := f.Start(args...)
	if err != nil {
		return nil, err
	}
	return p, p.Await(f.ctx, "msg=ready")
}

func (f *benchFleet) addExecutors(count, channelsEach int) error {
	for range count {
		if _, err := f.ready("executor", "--channels", fmt.Sprint(channelsEach)); err != nil {
			return err
		}
	}
	return nil
}

// writeJob saves a job whose rows go nowhere.
func (f *benchFleet) writeJob(speed object, reader plugin) error {
	text, err := json.Marshal(object{"setting": object{"speed": speed}, "content": []object{{"reader": reader, "writer": plugin{"streamwriter", object{"print": false}}}}})
	return errors.Join(err, os.WriteFile(filepath.Join(f.Dir, "job.json"), text, 0o600))
}

// timeJob runs a job, and checks that it moved this many rows.
func (f *benchFleet) timeJob(speed object, reader plugin, rows int) (took time.Duration, summary messages.Summary, err error) {
	if err := f.writeJob(speed, reader); err != nil {
		return 0, summary, err
	}
	began := time.Now()
	text, err := f.Command(f.ctx, "run", "job.json", "--json").Output()
	took, err = time.Since(began), errors.Join(err, checkSummary(text, rows), json.Unmarshal(text, &summary))
	return took, summary, err
}

package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// Snapshots has a snapshot of each database that a job reads, by the reader's name for it.
type Snapshots map[string]engine.Snapshot

// snapshotSource is a database, with the first content entry that reads it and the readers of them all.
type snapshotSource struct {
	name    string
	entry   *Job
	readers []engine.Reader
}

func (j *Job) snapshotSources() (sources []*snapshotSource) {
	byName := map[string]*snapshotSource{}
	for _, entry := range j.everyEntry() {
		reader, ok := entry.Reader.(engine.Snapshotter)
		if !ok {
			continue
		}
		for _, name := range reader.SnapshotSources() {
			if byName[name] == nil {
				byName[name] = &snapshotSource{name: name, entry: entry}
				sources = append(sources, byName[name])
			}
			byName[name].readers = append(byName[name].readers, entry.Reader)
		}
	}
	return sources
}

// WantsSnapshot reports whether a reader of the job is to read one point in time.
func (j *Job) WantsSnapshot() bool { return j.snapshotSources() != nil }

// TakeSnapshots takes new snapshots, or, given the tokens of earlier ones, carries on with those.
func (j *Job) TakeSnapshots(ctx context.Context, host Host, earlier map[string]string) (Snapshots, error) {
	return j.takeSnapshots(ctx, host, earlier, j.Settings.Channels)
}

func (j *Job) takeSnapshots(
	ctx context.Context, host Host, earlier map[string]string, channels int,
) (Snapshots, error) {
	env, err := j.Env(host, nil)
	if err != nil {
		return nil, err
	}
	taken := Snapshots{}
	var names []string
	for _, source := range j.snapshotSources() {
		request := engine.SnapshotRequest{
			Source: source.name, Readers: source.readers, Channels: channels, Earlier: earlier[source.name],
		}
		err := engine.Guard(func() (err error) {
			if earlier != nil && request.Earlier == "" {
				return engine.Permanent(fmt.Errorf("the sessions on %s ended with their process", source.name))
			}
			taken[source.name], err = source.entry.Reader.(engine.Snapshotter).TakeSnapshot(ctx, env, request)
			return err
		})
		if err != nil {
			taken.Close()
			return nil, j.explain(err, source.entry.ReaderName, source.entry.readerNode)
		}
		names = append(names, source.name)
	}
	if len(names) > 1 {
		env.Warnf("these %d databases have no common instant, so each is read in a snapshot of its own: %.600s",
			len(names), strings.Join(names, ", "))
	}
	return taken, nil
}

// withSnapshots gives snapshots to a host that has none, such as one that only checks the job, until release.
func (j *Job) withSnapshots(ctx context.Context, host Host) (_ Host, release func(), err error) {
	if host.Snapshots != nil || !j.WantsSnapshot() {
		return host, func() {}, nil
	}
	// Two channels need all that more would. For a part, that was tried when the parts were listed.
	channels := min(j.Settings.Channels, 2)
	if j.submission.Part != nil {
		channels = 1
	}
	host.Snapshots, err = j.takeSnapshots(ctx, host, nil, channels)
	return host, host.Snapshots.Close, err
}

// CheckSnapshots fails if one of the snapshots that this process holds is lost.
func (j *Job) CheckSnapshots(ctx context.Context, held Snapshots) error {
	for name, snapshot := range held {
		if err := snapshot.Holder.Check(ctx); err != nil {
			return j.redactor.error(fmt.Errorf("%s: %w", name, err))
		}
	}
	return nil
}

// Tokens are all that another process needs to read the snapshots, unless one is empty.
func (s Snapshots) Tokens() map[string]string {
	tokens := map[string]string{}
	for name, snapshot := range s {
		tokens[name] = snapshot.Token
	}
	return tokens
}

// Close releases the snapshots that this process holds.
func (s Snapshots) Close() {
	for _, snapshot := range s {
		if snapshot.Holder != nil {
			snapshot.Holder.Close()
		}
	}
}

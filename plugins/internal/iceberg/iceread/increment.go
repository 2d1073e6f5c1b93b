package iceread

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
)

// A watermark is the id of the last snapshot that was read, then @ and the table's UUID, by which a table that is
// made anew is noticed. One that a user sets needs no UUID.
const (
	// earliest stands for the table before its first snapshot.
	earliest = "earliest"
	latest   = "latest"

	mendByReset = "empty the target and run `dray jobs watermark JOB --reset` to read all rows again, " +
		"or go on after a snapshot with `--set ID` or `--set latest`"
)

// scan is some of a snapshot's data files, less the rows that are deleted there.
type scan struct {
	snapshot *icetable.Snapshot
	// addedBy has the snapshots whose files are read. Nil stands for all.
	addedBy map[int64]bool
	// appended says that no delete file can apply.
	appended bool
}

func wholeOf(head *icetable.Snapshot) []scan {
	if head == nil {
		return nil
	}
	return []scan{{snapshot: head}}
}

// increment finds what is new in a table.
type increment struct {
	env     *engine.Env
	files   *icetable.Files
	table   *icetable.Table
	name    string
	upserts bool
}

// planIncrement sets the source's watermark, and gives what lies between the stored one and the head.
func (r *reader) planIncrement(
	ctx context.Context, i increment, head *icetable.Snapshot, src *engine.Source,
) ([]scan, error) {
	name := r.Identity(i.env)
	if r.Branch != "" && r.Branch != icetable.MainBranch {
		name += ", branch " + r.Branch
	}
	mark := engine.Mark{To: earliest + "@" + i.table.UUID}
	if head != nil {
		mark.To = fmt.Sprintf("%d@%s", head.ID, i.table.UUID)
	}
	for _, key := range []string{engine.AnySource, name} {
		if stored, isStored := i.env.Marks[key]; isStored {
			mark.From = &stored
		}
	}
	src.Marks = map[string]engine.Mark{name: mark}
	if mark.From == nil || strings.HasPrefix(*mark.From, earliest) {
		return wholeOf(head), nil
	}
	newer, err := i.after(*mark.From, head)
	if err != nil {
		return nil, engine.Permanent(err)
	}
	src.Notes = append(src.Notes, fmt.Sprintf("snapshots since the watermark: %d", len(newer)))
	return i.scans(ctx, newer)
}

// after lists the snapshots from a watermark to the head, oldest first.
func (i increment) after(mark string, head *icetable.Snapshot) ([]*icetable.Snapshot, error) {
	if mark == latest {
		return nil, nil
	}
	text, uuid, _ := strings.Cut(mark, "@")
	last, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("the watermark %.80q is no snapshot: set a snapshot's id, earliest or latest", mark)
	}
	if uuid != "" && uuid != i.table.UUID {
		return nil, fmt.Errorf("%s has been made anew since the last run: %s", i.name, mendByReset)
	}
	if head != nil && head.ID == last {
		return nil, nil
	}
	var newer []*icetable.Snapshot
	for s := range i.table.Ancestors(head) {
		newer = append(newer, s)
		// The watermark's own snapshot may have expired.
		if s.Parent != nil && *s.Parent == last {
			slices.Reverse(newer)
			return newer, nil
		}
	}
	if i.table.SnapshotByID(last) == nil {
		return nil, fmt.Errorf("%s no longer has the snapshots since %d, its watermark, as after they expire: %s",
			i.name, last, mendByReset)
	}
	return nil, fmt.Errorf("the snapshot %d, the watermark, is not in the history of %s, which was rolled back or "+
		"replaced, or whose later snapshots have expired: %s", last, i.name, mendByReset)
}

// scans reads each append by itself, so that a later compaction brings nothing twice. But a change may delete from
// the files of a compaction. So all up to the last change is read as it stands there, which gives each row once, in
// its newest form, and perhaps old rows that were rewritten beside it.
func (i increment) scans(ctx context.Context, newer []*icetable.Snapshot) ([]scan, error) {
	var scans []scan
	passed := map[int64]bool{}
	for _, s := range newer {
		isCompaction := s.Summary["operation"] == "replace"
		if !isCompaction || len(passed) > 0 {
			passed[s.ID] = true
		}
		if isCompaction {
			continue
		}
		removes, err := i.removesRows(ctx, s)
		switch {
		case err != nil:
			return nil, err
		case !removes:
			scans = append(scans, scan{snapshot: s, addedBy: map[int64]bool{s.ID: true}, appended: true})
			continue
		case !i.upserts:
			return nil, engine.BadKey("incremental", "the snapshot %d of %s updates or deletes rows, which adding "+
				`rows cannot follow: set "onChange": "upsert" and let the writer upsert, or %s`,
				s.ID, i.name, mendByReset)
		case removesMoreThanItAdds(s):
			i.env.Warnf("rows have been deleted from %s, and they stay in the target: "+
				"`dray verify` finds them", i.name)
		}
		scans = []scan{{snapshot: s, addedBy: passed}}
	}
	return scans, nil
}

// removesRows looks closer than the operation's name, since an overwrite or a merge may have found nothing to remove.
func (i increment) removesRows(ctx context.Context, s *icetable.Snapshot) (bool, error) {
	switch {
	case s.Summary["operation"] == "append":
		return false, nil
	case s.Summary["operation"] == "" || counted(s, "deleted-data-files") > 0:
		return true, nil
	}
	manifests, err := i.files.Manifests(ctx, s)
	return slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool {
		if m.ManifestContent() == iceberg.ManifestContentDeletes {
			return m.SnapshotID() == s.ID && m.AddedDataFiles() != 0
		}
		return m.SnapshotID() == s.ID && m.DeletedDataFiles() != 0
	}), err
}

func removesMoreThanItAdds(s *icetable.Snapshot) bool {
	removed := counted(s, "deleted-records") + counted(s, "added-position-deletes") -
		counted(s, "removed-position-deletes")
	// An upsert may delete one row in both ways.
	removed = max(removed, counted(s, "added-equality-deletes"))
	return s.Summary["operation"] == "delete" || removed > counted(s, "added-records")
}

func counted(s *icetable.Snapshot, what string) int64 {
	n, _ := strconv.ParseInt(s.Summary[what], 10, 64) // A count of zero is left out.
	return n
}

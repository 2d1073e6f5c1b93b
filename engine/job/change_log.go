package job

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dray-sync/dray/engine"
)

// ChangeLogMark names the one watermark of a job that LogsChanges.
const ChangeLogMark = "changes"

// LogsChanges reports whether the job writes its reader's changes as rows, as an incremental job of one table.
func (j *Job) LogsChanges() bool { return j.logsChanges }

func (j *Job) takesChangeLog() bool {
	if j.merger != nil {
		// Its target is verified as any table is.
		return !j.Verifying()
	}
	_, declares := j.Writer.(engine.ChangeLogger)
	return declares
}

// changeLog sets up a job with changes whose writer takes them as rows.
func (d *decoder) changeLog(j *Job) {
	j.logsChanges, j.Incremental = true, true
	refuse := func(applies bool, what, mend string) {
		if applies {
			d.refuse(j.readerNode.problem("changes", "cannot go with %s when %s writes a change log: %s", what,
				j.WriterName, mend))
		}
	}
	_, rereads := j.Reader.(engine.Rereader)
	refuse(!rereads, j.ReaderName, "write to a database")
	refuse(j.Verifying(), "`dray verify`", "the files hold changes, and no copy of the table")
	refuse(j.Changes().Follow, "follow", "run the job by schedule.cron")
	refuse(j.listed() != nil, "tables", "give each table a job")
	refuse(j.transformers != nil, "transformers", "remove them, since the row of a delete has only its key")
	refuse(j.WantsSnapshot(), "snapshot", "remove it, since the changes during a load follow that load")
	refuse(j.Rules.Deadline > 0, "schedule.deadline", "remove it")
	if j.merger != nil {
		if err := j.merger.MergeChanges(); err != nil {
			d.refuse(place(j.writerNode, err))
		}
		return
	}
	if mode := j.writerNode.member("writeMode"); j.effects().Clears != engine.ClearsNothing || mode != nil &&
		mode.text == "nonConflict" {
		d.refuse(j.writerNode.problem("writeMode",
			"must be append with the reader's changes, since each run adds to the change log"))
	}
}

// logMark is how far a change log has come.
type logMark struct {
	// Position is empty until the stream has begun, and once it is dropped.
	Position  engine.Position `json:"position,omitempty"`
	Committed time.Time       `json:"committed,omitzero"`
	// Last is the greatest dray_position that has been given out.
	Last int64 `json:"last"`
	// Table is a digest of the table's definition and of the columns that are read.
	Table string `json:"table,omitempty"`
	// Stale, if set, is why the table must be loaded again.
	Stale string `json:"stale,omitempty"`
}

func parseLogMark(text *string) (mark logMark, _ error) {
	if text != nil && json.Unmarshal([]byte(*text), &mark) != nil {
		return mark, engine.Permanent(fmt.Errorf("the watermark %.80q is none of a change log: "+
			"remove it with `dray jobs watermark JOB --reset`, and write to an empty folder", *text))
	}
	return mark, nil
}

func (m logMark) String() string {
	text, _ := json.Marshal(m) // Plain structs always encode.
	return string(text)
}

// storedLogMark is nil before the first run.
func storedLogMark(marks map[string]string) *string {
	for _, name := range []string{ChangeLogMark, engine.AnySource} {
		if text, found := marks[name]; found {
			return &text
		}
	}
	return nil
}

// StaleLogMark changes a change log's watermark so that the next run loads the table again. The count of its
// positions stays even when the stream is dropped, since later files may join the earlier ones.
func StaleLogMark(text string, dropped bool) (string, error) {
	mark, err := parseLogMark(&text)
	mark.Stale = "it was reset"
	if dropped {
		mark = logMark{Last: mark.Last, Stale: "its stream was dropped"}
	}
	return mark.String(), err
}

// changeLogState tells a watermark as a stream's state.
func (j *Job) changeLogState(marks map[string]string) (engine.StreamState, error) {
	mark, err := parseLogMark(storedLogMark(marks))
	if err != nil || mark.Position == "" {
		return engine.StreamState{}, err
	}
	return engine.StreamState{Position: mark.Position, Committed: mark.Committed,
		Tables: map[string]*engine.StreamTable{
			j.Reader.(engine.Logged).LoggedTable(): {Stale: mark.Stale, Recipe: j.recipe},
		}}, nil
}

// logStretch is the Spec of a split that is no part of a load. Without any Changes, it stands for a truncate.
type logStretch struct {
	Changes    int64           `json:"changes"`
	Definition json.RawMessage `json:"definition,omitempty"`
}

// stretchPart is the Part of such a split.
const stretchPart = 1

// changeLogReader reads the splits that planChangeLog makes.
type changeLogReader struct {
	engine.Reader
	job *Job
}

func (r changeLogReader) Read(
	ctx context.Context, env *engine.Env, src *engine.Source, split engine.Split, out *engine.Output,
) error {
	from, err := parseLogMark(src.Marks[ChangeLogMark].From)
	if err != nil {
		return err
	}
	own := *src
	own.Schema = src.Schema[:len(src.Schema)-len(changeLogFields())]
	rows := engine.ChangeRows{Env: env, Source: &own, Out: out, Last: from.Last}
	if split.Part != stretchPart {
		// One position is left for the truncate before a load.
		rows.Last++
		return rows.Load(ctx, r.Reader, split)
	}
	var stretch logStretch
	if err := json.Unmarshal(split.Spec, &stretch); err != nil {
		return engine.Permanent(err)
	}
	if stretch.Changes == 0 {
		return rows.Truncate()
	}
	logged := r.Reader.(engine.Logged)
	log, err := logged.OpenLog(ctx, env, StreamName(r.job.Name))
	if err != nil {
		return err
	}
	defer log.Close()
	table := engine.LoggedTable{
		Name: logged.LoggedTable(), Definition: stretch.Definition, Schema: own.Schema, From: from.Position,
	}
	return rows.Follow(ctx, log, r.Reader.(engine.Rereader), table, stretch.Changes)
}

package job

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// increments settles what depends on whether the reader is incremental.
func (d *decoder) increments(j *Job, root *node, named bool) {
	var keys *engine.Increments
	if reader, ok := j.Reader.(engine.Incremental); ok {
		keys = reader.Increments()
	}
	if j.Incremental = keys != nil; !j.Incremental {
		if j.Rules.Streaming {
			d.refuse(root.problem("job.schedule.streamingProcess", `needs "incremental" on a database reader, or every pass would find the same rows`))
		}
		return
	}
	j.Rules.Streaming = j.Rules.Streaming || keys.StreamingProcess
	switch {
	case !named:
		d.refuse(j.readerNode.problem("incremental", `needs a name to keep the watermark under: add "name" beside "content"`))
	case j.Rules.Streaming && j.writeModeIs("truncate", "overwrite"):
		d.refuse(j.writerNode.problem("writeMode", "would have each pass of streamingProcess remove the rows of the one before: use append"))
	case keys.Overlap != "" && !j.Upserts():
		d.warn(j.readerNode.problem("incremental.overlap", "reads some rows again, and the writer does not upsert, so they land twice"))
	}
}

// Upserts reports whether a row that is written again replaces itself.
func (j *Job) Upserts() bool { return j.writeModeIs("update", "replace") }

func (j *Job) writeModeIs(modes ...string) bool {
	mode := strings.ToLower(strings.TrimSpace(cmp.Or(j.writerNode.member("writeMode"), &node{}).text))
	return slices.ContainsFunc(modes, func(prefix string) bool { return strings.HasPrefix(mode, prefix) })
}

// Again reports whether this is a further pass of a streaming job.
func (j *Job) Again() bool { return j.submission.Again }

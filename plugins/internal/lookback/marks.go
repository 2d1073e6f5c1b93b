package lookback

import (
	"fmt"

	"github.com/dray-sync/dray/engine"
)

// notedMarks is how many of its watermarks a plan tells of.
const notedMarks = 10

// Stored gives the watermark that is kept under a name, as one that has not moved yet. It has no From if there is none.
func Stored(env *engine.Env, name string) engine.Mark {
	for _, key := range []string{name, engine.AnySource} {
		if from, found := env.Marks[key]; found {
			return engine.Mark{From: &from, To: from}
		}
	}
	if len(env.Marks) > 0 && env.Table+env.Part == "" {
		env.Warnf("the job has watermarks, but none for %.200s, which is read from the start", name)
	}
	return engine.Mark{}
}

// Record puts a watermark into a plan under its name, with a note of what is read.
func Record(src *engine.Source, name string, mark engine.Mark, label, column string) {
	if src.Marks == nil {
		src.Marks = map[string]engine.Mark{}
	}
	src.Marks[name] = mark
	note := fmt.Sprintf("%s is read for the first time, up to %s %s", label, column, mark.To)
	if mark.From != nil {
		note = fmt.Sprintf("%s is read from %s %s up to %s", label, column, *mark.From, mark.To)
	}
	if len(src.Marks) <= notedMarks {
		src.Notes = append(src.Notes, note)
	}
}

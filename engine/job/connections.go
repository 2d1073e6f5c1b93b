package job

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// checkPlaces refuses a plan that was made for other databases than the job's connections now name.
// Its splits and its ledger would mean nothing there.
func (j *Job) checkPlaces(plan *Plan) error {
	for _, name := range slices.Sorted(maps.Keys(plan.Places)) {
		if was, now := plan.Places[name], j.places[name]; was != now {
			return engine.Permanent(fmt.Errorf("the connection %s was %s when this run was planned, and is now %s: "+
				"put it back and resume the run, or run the job again", name, was, now))
		}
	}
	return nil
}

// UsedAmong gives those of the connections that a job names. A variable that has no value yet may stand for any text.
func (l Loader) UsedAmong(s Submission, connections []string) []string {
	var patterns []string
	for _, v := range l.valuesOf(lenientRoot(s, l.KeyFile), spot{}) {
		if v.at.key != loginUse {
			continue
		}
		pieces := lateVariable.Split(v.text, -1)
		for i := range pieces {
			pieces[i] = regexp.QuoteMeta(pieces[i])
		}
		patterns = append(patterns, strings.ToValidUTF8(strings.Join(pieces, ".*"), "\uFFFD"))
	}
	used, err := regexp.Compile("^(?:" + strings.Join(patterns, "|") + ")$")
	if err != nil || patterns == nil { // A bad pattern is no name.
		return nil
	}
	return slices.DeleteFunc(slices.Clone(connections), func(name string) bool { return !used.MatchString(name) })
}

// LoadHook loads a file that is one hook, as a job that has nothing else.
func (l Loader) LoadHook(f File) (*Job, error) {
	root, err := parse(f.Name, f.Text)
	if err != nil {
		return nil, engine.Permanent(err)
	}
	d := decoder{access: l.Secrets, connections: l.Connections}
	action, _ := d.hook(root, l.Plugins.Hooks, nil)
	j := &Job{loader: l, redactor: d.redactor(nil)}
	if err := d.err(); err != nil {
		return nil, engine.Permanent(j.redactor.error(err))
	}
	j.Hooks = []Hook{{Label: f.Name, action: action, node: root, job: j}}
	return j, nil
}

package job

import (
	"cmp"
	"reflect"
	"slices"
)

// LoadHooks loads no more of a job than it takes to tell of its failure, for one that [Loader.Load] refuses.
// The result has the job's name, its settings and those of its hooks that are valid, and no reader or writer.
// It has no variables either, since it is not known which of them are secrets.
func (l Loader) LoadHooks(s Submission) *Job {
	root := lenientRoot(s, l.KeyFile)
	section := cmp.Or(root.member("job"), root)
	d := decoder{access: l.Secrets, dir: s.Dir, outline: l.outlineOf(s), connections: l.Connections}
	d.vacancies = newVacancies(root, s, l.Plugins.Writers)
	// What is wrong here is the reason for the failure, and must not keep the hooks from being called.
	rules := d.rules(section, s)
	d.fill(root, s, &rules)
	var doc document
	d.config(root, reflect.ValueOf(&doc))
	j := &Job{
		Name: nameOr(doc.Job.Name, s.Job.Name), Settings: d.settings(root, &doc),
		Many: s.Part == nil, loader: l, outline: d.outline,
		submission: Submission{Dir: s.Dir, Zone: s.Zone, Part: s.Part, Verify: s.Verify},
	}
	if CheckGroup(j.Settings.Group) != nil {
		j.Settings.Group = "default"
	}
	writer := firstWriter(section, s.Part)
	for i, given := range doc.Job.Hooks[:min(len(doc.Job.Hooks), maxHooks)] {
		d.errors = nil
		action, whole := d.hook(given.node, l.Plugins.Hooks, writer)
		if d.err() != nil {
			continue
		}
		hook := j.newHook(action, given.node, i+1, &doc)
		hook.Place, hook.whole = i+1, whole
		j.Hooks = append(j.Hooks, hook)
	}
	j.Hooks = slices.DeleteFunc(j.Hooks, func(h Hook) bool { return !j.calls(h) })
	j.redactor = d.redactor(s.Variables)
	return j
}

// lenientRoot takes a file that cannot be parsed for an empty one, so that the hooks of the defaults remain.
func lenientRoot(s Submission, keyFile string) *node {
	parsed := func(f File) *node {
		root, err := f.parse(s.Variables)
		if err != nil {
			root, _ = parse(f.Name, `{"job": {}}`) // It is valid.
		}
		return inUsualForm(root)
	}
	root := parsed(s.Job)
	if s.Defaults != nil {
		addDefaults(root, parsed(*s.Defaults))
	}
	_ = unseal(root, keyFile) // A hook that needs a sealed value then lacks it.
	return root
}

// firstWriter is the parameter from which hooks inherit keys, or nil.
func firstWriter(section *node, part *Part) *node {
	content, index := section.member("content"), cmp.Or(part, &Part{}).Content
	if content == nil || index >= len(content.items) {
		return nil
	}
	return content.items[index].member("writer").member("parameter")
}

package job

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/dray-sync/dray/engine"
)

// contents configures the entries that this run is for. Of many, j takes the first.
func (d *decoder) contents(j *Job, root *node, doc *document) {
	entries, part := doc.Job.Content, j.submission.Part
	switch {
	case part != nil:
		entries = entries[part.Content : part.Content+1]
	case len(entries) > 1 && !doc.Job.Setting.AllContent:
		entries = entries[:1]
		d.warn(root.problem("job.content[1]", "only the first content entry runs, as in DataX: setting.allContent runs them all"))
	}
	var configured []*Job
	for _, entry := range entries {
		own := *j
		if d.content(&own, entry.node, doc); d.err() == nil {
			d.repair(&own)
			d.increments(&own, root, doc.Job.Name != "" || j.submission.Stored)
			d.tables(&own)
			d.building(&own)
			d.changes(&own, root, entry.node, len(entries), doc.Job.Name != "" || j.submission.Stored)
		}
		configured = append(configured, &own)
	}
	*j = *configured[0]
	j.onlyApply()
	if j.Many = part == nil && !j.isApplyTask() && (len(entries) > 1 || j.listed() != nil); j.Many {
		j.entries = configured
		j.Incremental = slices.ContainsFunc(configured, func(entry *Job) bool { return entry.Incremental })
		j.Rules.Streaming = slices.ContainsFunc(configured, func(entry *Job) bool { return entry.Rules.Streaming })
	}
	j.Hooks = slices.DeleteFunc(slices.Clone(j.Hooks), func(h Hook) bool { return !j.calls(h) })
	for i := range j.Hooks {
		j.Hooks[i].job = j
	}
}

// everyEntry has the job itself, unless that has Many.
func (j *Job) everyEntry() []*Job {
	if j.entries == nil {
		return []*Job{j}
	}
	return j.entries
}

func (d *decoder) content(j *Job, n *node, doc *document) {
	before := len(d.errors)
	var entry contentEntry
	if d.config(n, reflect.ValueOf(&entry)); len(d.errors) > before {
		return
	}
	plugins := j.loader.Plugins
	j.readerText, j.writerText = entry.Reader.Parameter.node, entry.Writer.Parameter.node
	j.places = map[string]string{}
	j.Reader, j.ReaderName, j.readerNode = configure(d, plugins.Readers, n.member("reader"), entry.Reader, j.places)
	j.match = d.columnMatch(entry.Writer.Parameter.node)
	j.Writer, j.WriterName, j.writerNode = configure(d, plugins.Writers, n.member("writer"), entry.Writer, j.places)
	j.merger, _ = j.Writer.(engine.ChangeMerger)
	for _, item := range entry.Transformer {
		var given pluginEntry
		switch d.config(item.node, reflect.ValueOf(&given)); given.Name {
		case "":
		case "dx_groovy":
			d.refuse(item.problem("name", `dx_groovy needs a JVM: write it as dx_expr, as in {"name": "dx_expr", "parameter": {"columnIndex": 1, "expr": "upper(c1)"}}`))
		default:
			t := placedTransformer{}
			t.Transformer, _, t.node = configure(d, plugins.Transformers, item.node, given, j.places)
			j.transformers = append(j.transformers, t)
		}
	}
	d.hooks(j, plugins.Hooks, doc)
}

// placedTransformer makes a transformer's errors name its place in the file.
type placedTransformer struct {
	engine.Transformer
	node *node
}

func (t placedTransformer) Start(env *engine.Env, schema engine.Schema) (engine.Schema, engine.Transform, error) {
	schema, transform, err := t.Transformer.Start(env, schema)
	if err != nil {
		err = engine.Permanent(place(t.node, err))
	}
	return schema, transform, err
}

// configure makes the plugin that an entry names, and returns its true name and its parameters' node.
// It adds the connections that the plugin uses to places.
func configure[T any](
	d *decoder, plugins []engine.Plugin[T], n *node, entry pluginEntry, places map[string]string,
) (configured T, name string, parameter *node) {
	written := cmp.Or(entry.Parameter.node, n.implied("parameter", objectNode, ""))
	plugin, err := Find(plugins, entry.Name)
	if err == nil && plugin.Choose != nil {
		if parameter = withConnections(d, plugin, written, true, places); parameter == nil {
			return configured, entry.Name, nil
		}
		if name, err = plugin.Choose(parameter.appendJSON(nil)); err != nil {
			d.refuse(place(parameter, err))
			return configured, entry.Name, nil
		}
		plugin, err = Find(plugins, name)
	}
	if err != nil {
		d.refuse(n.problem("name", "%v", err))
		return configured, entry.Name, nil
	}
	if parameter = withConnections(d, plugin, written, d.access.SkipPlugins, places); parameter == nil {
		return configured, entry.Name, nil
	}
	configured = plugin.New()
	d.part(parameter, d.access.SkipPlugins, func(n *node) { d.config(n, reflect.ValueOf(configured)) })
	return configured, plugin.Name, parameter
}

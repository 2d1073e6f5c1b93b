// Package job loads DataX job files, and plans them.
package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/suggest"
)

// Loader loads jobs for one binary on one machine.
type Loader struct {
	Plugins engine.Plugins
	// KeyFile is DataX's .secret.properties, for jobs that set keyVersion.
	KeyFile string
	Secrets Secrets
	// Folders limits the local files that jobs may name.
	Folders engine.Folders
}

// Job is a valid job, with its plugins configured.
type Job struct {
	Name     string
	Settings Settings
	// Warnings name the keys that were ignored or look wrong.
	Warnings []string

	Reader     engine.Reader
	Writer     engine.Writer
	ReaderName string
	WriterName string
	// Hooks are in the order in which they run.
	Hooks []Hook

	Rules   Rules
	Watches []Watch
	// Incremental says that a run reads only what lies past its watermarks.
	Incremental bool

	formats engine.Formats
	// zone is common.column.timeZone, if set.
	zone       string
	submission Submission
	// given are the variables of -p, to which submission has the others added.
	given    map[string]string
	secrets  []string
	redactor redactor
	folders  engine.Folders
	// The plugins' parameters, to place their errors.
	readerNode, writerNode *node
}

// Load parses and validates a job without touching its source or target. The
// error is permanent, and joins a [Problem] for each fault found.
func (l Loader) Load(s Submission) (*Job, error) {
	j, err := l.load(s)
	return j, engine.Permanent(err)
}

func (l Loader) load(s Submission) (*Job, error) {
	root, err := s.Job.parse(s.Variables)
	if err != nil {
		return nil, err
	}
	root = withJobSection(root)
	if s.Defaults != nil {
		defaults, err := s.Defaults.parse(s.Variables)
		if err != nil {
			return nil, err
		}
		defaults = withJobSection(defaults)
		appendHooks(root.member("job"), defaults.member("job"))
		fillIn(root, defaults)
	}
	if err := unseal(root, l.KeyFile); err != nil {
		return nil, err
	}

	d := decoder{access: l.Secrets, dir: s.Dir}
	rules := d.rules(cmp.Or(root.member("job"), root), s)
	if err := d.err(); err != nil {
		return nil, err
	}
	variables := d.fill(root, s, &rules)
	if err := d.err(); err != nil {
		return nil, err
	}
	for name, value := range s.Variables {
		variables[name] = cmp.Or(value, variables[name])
	}
	given := s.Variables
	s.Variables = variables
	var doc document
	if d.config(root, reflect.ValueOf(&doc)); len(doc.Job.Content) == 0 {
		return nil, d.err()
	}
	base := path.Base(filepath.ToSlash(s.Job.Name))
	j := &Job{Name: cmp.Or(doc.Job.Name, strings.TrimSuffix(base, path.Ext(base))), Rules: rules, submission: s, given: given, folders: l.Folders}
	if d.err() == nil {
		j.Settings = d.settings(root, &doc)
		j.formats, j.zone = d.formats(root, &doc)
	}
	if d.content(j, l.Plugins, root, &doc); d.err() == nil {
		d.increments(j, root, doc.Job.Name != "" || s.Stored)
		d.watches(j, doc.Job.Triggers.node, l.Plugins.Watcher)
	}
	j.secrets, j.redactor = d.secrets, newRedactor(d.hidden)
	if err := d.err(); err != nil {
		return nil, j.redactor.error(err)
	}
	for _, text := range d.warnings {
		j.Warnings = append(j.Warnings, j.redactor.text(text))
	}
	return j, nil
}

func (d *decoder) content(j *Job, plugins engine.Plugins, root *node, doc *document) {
	first := doc.Job.Content[0].node
	before := len(d.errors)
	var entry contentEntry
	if d.config(first, reflect.ValueOf(&entry)); len(d.errors) > before {
		return
	}
	j.ReaderName, j.WriterName = entry.Reader.Name, entry.Writer.Name
	j.Reader, j.readerNode = configure(d, plugins.Readers, first.member("reader"), entry.Reader)
	j.Writer, j.writerNode = configure(d, plugins.Writers, first.member("writer"), entry.Writer)

	d.hooks(j, plugins.Hooks, doc)

	// Ignoring any of these would give other results than the job asks for.
	if len(entry.Transformer) > 0 {
		d.refuse(first.problem("transformer", "transformers are not supported yet: compute the column in the reader's SQL"))
	}
	if len(doc.Job.Content) > 1 && doc.Job.Setting.AllContent {
		d.refuse(root.problem("job.setting.allContent", "is not supported yet: give each content entry a job file of its own"))
	} else if len(doc.Job.Content) > 1 {
		d.warn(root.problem("job.content[1]", "only the first content entry runs, as in DataX"))
	}
}

// configure makes the plugin that an entry names, and returns its parameters' node.
func configure[T any](d *decoder, plugins []engine.Plugin[T], n *node, entry pluginEntry) (T, *node) {
	var configured T
	plugin, err := Find(plugins, entry.Name)
	if err != nil {
		d.refuse(n.problem("name", "%v", err))
		return configured, nil
	}
	parameter := cmp.Or(entry.Parameter.node, n.implied("parameter", objectNode, ""))
	configured = plugin.New()
	d.part(parameter, d.access.SkipPlugins, func(n *node) { d.config(n, reflect.ValueOf(configured)) })
	return configured, parameter
}

// Find returns the plugin of this name, or an error that suggests one.
func Find[T any](plugins []engine.Plugin[T], name string) (engine.Plugin[T], error) {
	names := make([]string, len(plugins))
	systems := make([]string, len(plugins))
	// The shared ending would make every name look near to every other.
	system := strings.NewReplacer("reader", "", "writer", "").Replace
	for i, plugin := range plugins {
		if plugin.Name == name {
			return plugin, nil
		}
		names[i], systems[i] = plugin.Name, system(plugin.Name)
	}
	hint, nearest := "", suggest.Nearest(system(strings.ToLower(name)), systems)
	if system(name) == name && nearest == "" {
		nearest = system(suggest.Nearest(name, names)) // The ending itself is misspelled.
	}
	for i := range names {
		if systems[i] == nearest && (hint == "" || strings.HasSuffix(name, "writer")) {
			hint = fmt.Sprintf(" (did you mean %q?)", names[i])
		}
	}
	return engine.Plugin[T]{}, fmt.Errorf("unknown plugin %.40q%s: use one of %s", name, hint, strings.Join(names, ", "))
}

// WriterError adds the file and line to a writer's [engine.KeyError], and the
// plugin's name to any other error.
func (j *Job) WriterError(err error) error { return j.explain(err, j.WriterName, j.writerNode) }

func (j *Job) readerError(err error) error { return j.explain(err, j.ReaderName, j.readerNode) }

func (j *Job) explain(err error, plugin string, parameter *node) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*engine.KeyError)):
		return j.redactor.error(engine.Permanent(place(parameter, err)))
	}
	return j.redactor.error(fmt.Errorf("%s: %w", plugin, err))
}

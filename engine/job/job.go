// Package job loads DataX job files, and plans them.
//
// Deprecated: Only Dray needs this package. Write plugins with package engine, and run them with cli.Main.
package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/dray-sync/dray/engine"
)

// Loader loads jobs for one binary on one machine.
type Loader struct {
	Plugins engine.Plugins
	// KeyFile is DataX's .secret.properties, for jobs that set keyVersion.
	KeyFile string
	Secrets Secrets
	// Folders limits the local files that jobs may name.
	Folders engine.Folders
	// Connections, if set, finds what "use" names. Its error is permanent unless asking again may help.
	Connections func(name string, withSecrets bool) (Connection, error)

	// outline, if set, is that of the one job that is to be loaded.
	outline *outline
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
	// Many says that the job has [Job.Parts] in place of a plan. Reader and Writer are then those of its first entry.
	Many bool

	formats engine.Formats
	// zone is common.column.timeZone, if set.
	zone       string
	submission Submission
	// original is as it was given, without the variables that were filled in later.
	original     Submission
	loader       Loader
	transformers []engine.Transformer
	// builder is the writer, if that is one.
	builder engine.Builder
	// merger is the writer, if it applies a change log by key.
	merger engine.ChangeMerger
	// match is the writer's columnMatch, if the job sets it.
	match engine.ColumnMatch
	// recipe is a digest of what a job with changes makes of a table's rows.
	recipe      string
	logsChanges bool
	// entries has a job for each content entry, if there are Many.
	entries []*Job
	secrets []string
	// inline says that a secret stands in the job's own text or variables.
	inline bool
	// given has the keys that the job sets.
	given    []*node
	outline  outline
	redactor redactor
	// The plugins' parameters, to place their errors.
	readerNode, writerNode *node
	// The same as the job has them, with the names of connections and not what those stand for.
	readerText, writerText *node
	// places has the Place of each connection that the reader and the writer use.
	places map[string]string
}

// Load parses and validates a job without touching its source or target. The
// error is permanent, and joins a [Problem] for each fault found, unless the connections could not be read.
func (l Loader) Load(s Submission) (*Job, error) {
	d := &decoder{access: l.Secrets, dir: s.Dir, connections: l.Connections}
	j, err := l.load(s, d)
	if d.outage != nil {
		return nil, d.outage
	}
	return j, engine.Permanent(err)
}

func (l Loader) load(s Submission, d *decoder) (*Job, error) {
	root, err := s.Job.parse(s.Variables)
	if err != nil {
		return nil, err
	}
	root = inUsualForm(root)
	if s.Defaults != nil {
		defaults, err := s.Defaults.parse(s.Variables)
		if err != nil {
			return nil, err
		}
		addDefaults(root, inUsualForm(defaults))
	}
	if err := unseal(root, l.KeyFile); err != nil {
		return nil, err
	}

	if l.outline != nil {
		d.outline = *l.outline
	} else {
		d.outline = l.outlineOf(s)
	}
	l.outline = nil
	d.vacancies = newVacancies(root, s, l.Plugins.Writers)
	rules := d.rules(cmp.Or(root.member("job"), root), s)
	if err := d.err(); err != nil {
		return nil, d.redactor(s.Variables).error(err)
	}
	variables := d.fill(root, s, &rules)
	if err := d.err(); err != nil {
		return nil, d.redactor(s.Variables).error(err)
	}
	for name, value := range s.Variables {
		variables[name] = cmp.Or(value, variables[name])
	}
	original := s
	s.Variables = variables
	var doc document
	if d.config(root, reflect.ValueOf(&doc)); len(doc.Job.Content) == 0 {
		return nil, d.err()
	}
	j := &Job{Name: nameOr(doc.Job.Name, s.Job.Name), Rules: rules, submission: s, original: original, loader: l}
	if d.err() == nil {
		j.Settings = d.settings(root, &doc)
		j.Settings.Verify = j.Settings.Verify || s.Repair
		if s.Verify != nil {
			j.Settings.maxDirty, j.Settings.Verify = new(int64(math.MaxInt64)), false
		}
		j.formats, j.zone = d.formats(root, &doc)
	}
	if d.contents(j, root, &doc); d.err() == nil {
		d.watches(j, doc.Job.Triggers.node, l.Plugins.Watcher)
		d.warnOfNeverLate(j)
	}
	j.Rules.Needed = append(j.Rules.Needed, d.vacancies.needed...)
	j.inline, j.given = d.hasInlineSecret(s.Variables), d.given
	j.secrets, j.outline, j.redactor = slices.Concat(d.secrets, d.read), d.outline, d.redactor(s.Variables)
	if err := d.err(); err != nil {
		return nil, j.redactor.error(err)
	}
	for _, text := range d.warnings {
		j.Warnings = append(j.Warnings, j.redactor.text(text))
	}
	return j, nil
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

package job

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// shortestHidden spares messages the loss of every word that a trivial password happens to be.
const shortestHidden = 5

var (
	wordAtStart = regexp.MustCompile(`^\w`)
	wordAtEnd   = regexp.MustCompile(`\w$`)
)

// PublicVariables leaves out the variables that are named as secrets are, or that fill one.
func (j *Job) PublicVariables() map[string]string {
	public := map[string]string{}
	for name, value := range j.submission.Variables {
		if !secretName.MatchString(name) && !slices.ContainsFunc(j.secrets, func(secret string) bool { return fills(value, secret) }) {
			public[name] = value
		}
	}
	return public
}

// GivenVariables are those of [Job.PublicVariables] that were given as -p gives them.
func (j *Job) GivenVariables() map[string]string {
	public := j.PublicVariables()
	maps.DeleteFunc(public, func(name, _ string) bool { return j.original.Variables[name] == "" })
	return public
}

// fills reports whether a value is part of a secret. A short one may be so by chance, and must be all of it.
func fills(value, secret string) bool {
	const telling = 6
	return value != "" && (value == secret || len(value) >= telling && strings.Contains(secret, value))
}

// noteSecrets keeps what a key may hold of them: all of a secret one, or parts of a URL.
func (d *decoder) noteSecrets(n *node, k key) {
	// Of a secret map, such as headers, only the entries with telling names count.
	if k.has("secret") && (k.typ.Kind() != reflect.Map || secretEntry.MatchString(n.step)) {
		d.secrets, d.hidden = append(d.secrets, n.text), append(d.hidden, n.text, strings.TrimPrefix(n.text, "Bearer "))
	}
	for _, at := range secretsInURL(n.text) {
		secret := n.text[at.from:at.to]
		// SQL Server's URLs quote a value in braces, which the server never sees.
		d.secrets, d.hidden = append(d.secrets, secret), append(d.hidden, secret, strings.Trim(secret, "{}"))
	}
}

// noteSecretsBelow is for a value of any shape, whose members count by their names.
func (d *decoder) noteSecretsBelow(n *node, k key) {
	if n.isScalar() && k.has("secret") && secretEntry.MatchString(n.step) {
		d.noteSecrets(n, k)
	}
	for _, member := range n.members {
		d.noteSecretsBelow(member, k)
	}
}

// redactor hides secrets where they stand as whole words, since servers may quote what they were sent.
type redactor struct{ pattern *regexp.Regexp }

func newRedactor(secrets []string) redactor {
	var patterns []string
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range slices.Compact(secrets) {
		if len(secret) < shortestHidden || reference.MatchString(secret) {
			continue
		}
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, "\ufffd"))
		if wordAtStart.MatchString(secret) {
			pattern = `\b` + pattern
		}
		if wordAtEnd.MatchString(secret) {
			pattern += `\b`
		}
		patterns = append(patterns, pattern)
	}
	if patterns == nil {
		return redactor{}
	}
	return redactor{regexp.MustCompile(strings.Join(patterns, "|"))}
}

func (r redactor) text(text string) string {
	if r.pattern == nil {
		return text
	}
	return r.pattern.ReplaceAllLiteralString(text, "***")
}

func (r redactor) error(err error) error {
	if err == nil || r.text(err.Error()) == err.Error() {
		return err
	}
	return redactedError{err, r.text(err.Error())}
}

type redactedError struct {
	cause error
	text  string
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

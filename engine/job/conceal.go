package job

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/internal/lazy"
)

// Concealed stands for a secret in an exported job.
const Concealed = "***secret***"

var (
	// namedInComment finds what may be a key and its value. The value is the last group that has matched.
	namedInComment = lazy.Regexp(`(?i)([\w.-]*(?:pass|pwd|secret|token|auth|key|cookie|credential|sign|jaas|密码)` +
		`[\w.-]*)["']?[ \t]*[:=：][ \t]*(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|((?:Bearer |Basic )?[^\s"',;{\[]+))`)
	urlInComment = lazy.Regexp(`(?:jdbc:|\w+://)[^\s"']+`)
)

// Identity is what a job's files say of it, whether or not they load.
type Identity struct {
	// Name is empty if the job takes it from its file.
	Name, Group string
	// Foreign says that the file is JSON, but no job.
	Foreign bool
}

// Identify reads a job's name and group.
func (l Loader) Identify(s Submission) Identity {
	id := Identity{}
	for _, f := range []*File{&s.Job, s.Defaults} {
		if f == nil {
			continue
		}
		root, err := f.parse(s.Variables)
		if err != nil {
			continue
		}
		section := inUsualForm(root).member("job")
		id.Foreign = id.Foreign || f == &s.Job && section == nil
		id.Name = cmp.Or(id.Name, cmp.Or(section.member("name"), &node{}).text)
		id.Group = cmp.Or(id.Group, cmp.Or(section.member("setting").member("group"), &node{}).text)
	}
	id.Group = cmp.Or(id.Group, "default")
	return id
}

// NameOr gives the name that the job has in a file of this name.
func (id Identity) NameOr(file string) string { return nameOr(id.Name, file) }

func nameOr(name, file string) string {
	base := path.Base(filepath.ToSlash(file))
	return cmp.Or(name, strings.TrimSuffix(base, path.Ext(base)))
}

// token is a single value or, without a node, a comment, at its place in a file.
type token struct {
	span
	*node
	// raw is as the file has it, and shown as it is to be written.
	raw, shown string
}

// layout is a file that can be written again with other tokens, and all else as it was.
type layout struct {
	text    string
	tokens  []*token
	values  []value
	secrets []string
}

func (l Loader) layoutOf(f File) (*layout, error) {
	lay := &layout{text: f.Text}
	p := &parser{file: f.Name, rest: f.Text, line: 1, met: func(n *node, from, to int) {
		at := span{len(f.Text) - from, len(f.Text) - to}
		raw := f.Text[at.from:at.to]
		lay.tokens = append(lay.tokens, &token{at, n, raw, raw})
	}}
	root, err := p.document()
	if err != nil {
		return nil, err
	}
	lay.values = l.valuesOf(inUsualForm(root), spot{})
	inTree := map[*node]bool{}
	for _, v := range lay.values {
		inTree[v.node] = true
	}
	// The first of two equal keys is in no tree, but still in the text.
	for _, t := range lay.tokens {
		if t.node != nil && !inTree[t.node] && t.text != "" && (t.kind == stringNode || t.kind == numberNode) {
			lay.values = append(lay.values, value{t.node, spot{key: t.name(), inHook: true}})
		}
	}
	return lay, nil
}

func (lay *layout) String() string {
	var text strings.Builder
	at := 0
	for _, t := range lay.tokens {
		text.WriteString(lay.text[at:t.from])
		text.WriteString(t.shown)
		at = t.to
	}
	return text.String() + lay.text[at:]
}

// replace shows other text in place of each secret among the values.
func (lay *layout) replace(with func(key, secret string) string) {
	before := map[*node]string{}
	for _, v := range lay.values {
		before[v.node] = v.text
	}
	replaceSecrets(lay.values, with)
	for _, t := range lay.tokens {
		if text, isValue := before[t.node]; isValue && text != t.text {
			t.shown = strings.TrimSuffix(t.tidy(), "\n")
		}
	}
}

// conceal hides the secrets, and in comments also these others.
func (lay *layout) conceal(others []string) {
	lay.replace(func(_, text string) string {
		lay.secrets = append(lay.secrets, text)
		return Concealed
	})
	known := slices.Concat(lay.secrets, others)
	for _, t := range lay.tokens {
		if t.node == nil {
			t.shown = concealInComment(t.raw, known)
		}
	}
}

// concealInComment finds the settings that were commented out, and the job's own secrets.
func concealInComment(comment string, known []string) string {
	const telling = 6
	body, closed := strings.CutSuffix(comment, "*/")
	body = urlInComment().ReplaceAllStringFunc(body, func(url string) string {
		places := secretsInURL(url)
		if strings.Contains(strings.ToLower(url), "hook") {
			places = secretsInHookURL(url)
		}
		for _, at := range slices.Backward(places) {
			url = url[:at.from] + Concealed + url[at.to:]
		}
		return url
	})
	for _, match := range slices.Backward(namedInComment().FindAllStringSubmatchIndex(body, -1)) {
		match = slices.DeleteFunc(match, func(at int) bool { return at < 0 })
		key, from, to := body[match[2]:match[3]], match[4], match[5]
		if (isSecret(key, nil) || strings.Contains(key, "密码")) && !onlyReference.MatchString(body[from:to]) {
			body = body[:from] + Concealed + body[to:]
		}
	}
	for _, secret := range known {
		if len(secret) >= telling && !strings.Contains(Concealed, secret) {
			body = strings.ReplaceAll(body, secret, Concealed)
		}
	}
	if strings.HasPrefix(body, "/*") { // The placeholder's last star must not end the comment.
		body = strings.ReplaceAll(body, Concealed+"/", Concealed+" /")
	}
	if closed {
		body += "*/"
	}
	return body
}

// Conceal puts [Concealed] for each secret of a job's files and variables. Comments and spacing stay.
func (l Loader) Conceal(s Submission) (Submission, error) {
	concealed, _, err := l.conceal(s)
	return concealed, err
}

// files lets the files of a submission be changed, and leaves those of its copies alone.
func (s *Submission) files() []*File {
	if s.Defaults == nil {
		return []*File{&s.Job}
	}
	s.Defaults = new(*s.Defaults)
	return []*File{&s.Job, s.Defaults}
}

func (l Loader) conceal(s Submission) (_ Submission, layouts []*layout, _ error) {
	outline := l.outlineOf(s)
	var hidden, filledIn []string
	for name, value := range s.Variables {
		if outline.isSecret(name) && !onlyReference.MatchString(value) {
			hidden = append(hidden, value)
		}
	}
	slices.Sort(hidden)
	for _, f := range s.files() {
		filled, err := l.layoutOf(File{f.Name, fillText(f.Text, s.Variables)})
		if err != nil {
			return s, nil, err
		}
		filled.conceal(hidden)
		lay, err := l.layoutOf(*f)
		if err != nil && filled.String() != filled.text {
			return s, nil, &Problem{File: f.Name, Line: 1, Message: "the file is JSON only once its variables " +
				"are filled in, so its secrets cannot be left out: write them as ${env:NAME}, or use a connection"}
		} else if err != nil {
			lay = &layout{text: f.Text}
		}
		lay.conceal(hidden)
		f.Text, layouts = lay.String(), append(layouts, lay)
		filledIn = append(filledIn, slices.DeleteFunc(filled.secrets, func(secret string) bool {
			return slices.Contains(lay.secrets, secret) || slices.Contains(hidden, secret)
		})...)
	}
	variables := map[string]string{}
	for name, value := range s.Variables {
		fills := slices.ContainsFunc(filledIn, func(secret string) bool { return overlap(value, secret) })
		holds := concealInComment(value, nil) != value && !strings.Contains(value, " ") || secretsInURL(value) != nil
		if value != "" && !onlyReference.MatchString(value) && (outline.isSecret(name) || fills || holds) {
			value = Concealed
		}
		variables[name] = value
	}
	s.Variables = variables
	return s, layouts, nil
}

func fillText(text string, variables map[string]string) string {
	return variable.ReplaceAllStringFunc(text, func(written string) string {
		if value := variables[nameOf(written)]; strings.TrimSpace(value) != "" {
			return value
		}
		return written
	})
}

func (v value) line() string { return strconv.Quote(v.at.key) + strconv.Quote(v.text) + "\n" }

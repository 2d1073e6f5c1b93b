package job

import (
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

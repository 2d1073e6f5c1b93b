package job

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dray-sync/dray/internal/lazy"
)

// addressKey matches the keys, with those above them, that say where a plugin or a hook logs in.
var addressKey = lazy.Regexp(`(?i)url|uri|host|port\b|endpoint|address|server|broker|nodes|defaultfs|proxy|region|` +
	`config|props|properties|protocol|user|tls|ssl|smtp|^\.(name|type)$|\.use$`)

const secretMend = "write ${env:NAME} or ${file:PATH} there, or use a connection, or store the job with its " +
	"secret by `dray jobs put --overwrite`"

// destination is where a value goes: to which address, and as part of which plugin or hook.
type destination struct{ address, whole string }

// destinations tells that for the values of one job.
type destinations struct {
	values    []value
	variables map[string]string
	byOwner   map[*node]destination
}

func destinationsOf(layouts []*layout, variables map[string]string) *destinations {
	d := &destinations{variables: variables, byOwner: map[*node]destination{}}
	for _, lay := range layouts {
		d.values = append(d.values, lay.values...)
	}
	return d
}

// ownerOf finds the outermost plugin, hook or trigger that a value is part of. It is nil if there is none.
func ownerOf(n *node) (owner *node) {
	for ; n.parent != nil; n = n.parent {
		if n.kind == objectNode && slices.Contains([]string{"reader", "writer", "hooks", "triggers"}, n.name()) {
			owner = n
		}
	}
	return owner
}

// fillsVariable reports whether a value without an owner may end up anywhere in the job.
func (v value) fillsVariable() bool {
	return v.name() == "default" || v.name() == "shardingItemParameters"
}

// of takes a variable's default to go to all addresses of the job.
func (d *destinations) of(v value) destination {
	owner := ownerOf(v.node)
	if owner == nil && !v.fillsVariable() {
		return destination{address: strings.TrimPrefix(v.path(), "job.")}
	}
	if found, known := d.byOwner[owner]; known {
		return found
	}
	var address, whole, late []string
	for _, other := range d.values {
		own := ownerOf(other.node)
		if own == nil && other.fillsVariable() {
			late = append(late, other.line())
		}
		if own == nil || owner != nil && own != owner {
			continue
		}
		key, text := strings.TrimPrefix(other.path(), own.path()), fillText(other.text, d.variables)
		line := fmt.Sprintf("%q %q", key, text)
		whole = append(whole, line)
		// A variable with a quote in it may add keys.
		addsKeys := strings.Count(text, `"`) > strings.Count(other.text, `"`) ||
			other.bare && strings.Contains(text, ":")
		mayTakeIt := owner == nil && strings.Contains(text, "$")
		if addressKey().MatchString(key) || strings.Contains(text, "://") || addsKeys || mayTakeIt {
			address = append(address, line)
		}
	}
	if slices.ContainsFunc(address, variable.MatchString) {
		address = append(address, late...)
	}
	slices.Sort(address)
	d.byOwner[owner] = destination{strings.Join(address, "\n"), strings.Join(whole, "\n")}
	return d.byOwner[owner]
}

// twins lists the values that are written as v is, and go to the same address.
func (d *destinations) twins(v value, address string) (twins []value) {
	for _, other := range d.values {
		if other.at.key == v.at.key && other.text == v.text && d.of(other).address == address {
			twins = append(twins, other)
		}
	}
	return twins
}

// Reveal gives an edited copy of what [Loader.Conceal] returned the secrets of its original, which may be nil.
// A secret is given only to the key and the address that had it.
func (l Loader) Reveal(edited Submission, original *Submission) (Submission, error) {
	r := revealer{raw: map[*node]string{}, comments: map[string][]string{}, was: destinationsOf(nil, nil)}
	if original != nil {
		// An original that cannot be concealed was never exported, so it has nothing to give.
		if concealed, layouts, err := l.conceal(*original); err == nil {
			r.learn(layouts, concealed.Variables, original.Variables)
		}
	}
	files := edited.files()
	var layouts []*layout
	for _, f := range files {
		lay, err := l.layoutOf(*f)
		if err != nil && strings.Contains(f.Text+fmt.Sprint(edited.Variables), Concealed) {
			return edited, err
		} else if err != nil {
			lay = &layout{text: f.Text}
		}
		layouts = append(layouts, lay)
	}
	r.now = destinationsOf(layouts, edited.Variables)
	var problems []error
	for i, lay := range layouts {
		problems = append(problems, r.revealIn(lay))
		files[i].Text = lay.String()
	}
	edited.Variables = maps.Clone(edited.Variables)
	for _, name := range slices.Sorted(maps.Keys(edited.Variables)) {
		if !strings.Contains(edited.Variables[name], Concealed) {
			continue
		}
		if edited.Variables[name] != Concealed || r.variables[name] == "" {
			problems = append(problems, fmt.Errorf("%s: the value of %s is a secret that this fleet does not have: %s",
				edited.Job.Name, name, secretMend))
		}
		edited.Variables[name] = r.variables[name]
	}
	return edited, errors.Join(problems...)
}

// revealer holds the secrets of an original.
type revealer struct {
	was, now  *destinations
	raw       map[*node]string
	comments  map[string][]string
	variables map[string]string
}

func (r *revealer) learn(layouts []*layout, concealed, variables map[string]string) {
	r.was, r.variables = destinationsOf(layouts, concealed), maps.Clone(variables)
	maps.DeleteFunc(r.variables, func(name, _ string) bool { return concealed[name] != Concealed })
	for _, lay := range layouts {
		for _, t := range lay.tokens {
			if t.node == nil {
				r.comments[t.shown] = append(r.comments[t.shown], t.raw)
			} else {
				r.raw[t.node] = t.raw
			}
		}
	}
}

func (r *revealer) revealIn(lay *layout) (problems error) {
	revealed := map[*node]string{}
	for _, v := range lay.values {
		var err error
		if strings.Contains(v.text, Concealed) {
			revealed[v.node], err = r.originalOf(v)
		} else if r.takesKeptVariable(v) && r.was.twins(v, r.now.of(v).address) == nil {
			err = v.problem("", "would send a stored secret to another key or address: %s", secretMend)
		}
		problems = errors.Join(problems, err)
	}
	for _, t := range lay.tokens {
		if raws := r.comments[t.raw]; t.node == nil && len(raws) > 0 {
			t.shown, r.comments[t.raw] = raws[0], raws[1:]
		} else if raw, found := revealed[t.node]; found {
			t.shown = raw
		}
	}
	return problems
}

func (r *revealer) takesKeptVariable(v value) bool {
	return slices.ContainsFunc(variable.FindAllString(v.text, -1), func(written string) bool {
		name := nameOf(written)
		return r.now.variables[name] == Concealed && r.variables[name] != ""
	})
}

func (r *revealer) originalOf(v value) (string, error) {
	to := r.now.of(v)
	was, now := r.was.twins(v, to.address), r.now.twins(v, to.address)
	if was == nil {
		return "", v.problem("", "this fleet has no such secret for this key and address: %s", secretMend)
	}
	if !slices.ContainsFunc(was, func(other value) bool { return r.raw[other.node] != r.raw[was[0].node] }) {
		return r.raw[was[0].node], nil
	}
	// Two hooks on one server may differ in their tokens. Then their other keys tell them apart, or else their order.
	was = slices.DeleteFunc(was, func(other value) bool { return r.was.of(other).whole != to.whole })
	now = slices.DeleteFunc(now, func(other value) bool { return r.now.of(other).whole != to.whole })
	if len(was) != len(now) {
		return "", v.problem("", "could stand for several of the stored secrets: %s", secretMend)
	}
	return r.raw[was[slices.IndexFunc(now, func(other value) bool { return other.node == v.node })].node], nil
}

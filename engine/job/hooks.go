package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/suggest"
)

const (
	maxHooks            = 100
	defaultHookAttempts = 6
	defaultHookTimeout  = 30 * time.Second
)

// Hook is one of a job's hooks, whose errors name its place in the file.
type Hook struct {
	// Label names it for people, such as "hook 2 (http)".
	Label    string
	On       []string
	Attempts int
	// Place counts from 1 among the hooks that the job and its defaults list. It is 0 for one that the writer implies.
	Place int

	action engine.Hook
	node   *node
	job    *Job
	// whole is false if its secrets were skipped, so that it cannot be used.
	whole bool
	// canLogIn is false if any secret was skipped, even a password, which leaves a hook whole.
	canLogIn bool
}

// vetoer is an [engine.Hook] that can tell beforehand that a run would write in vain.
type vetoer interface {
	Veto(ctx context.Context, env *engine.Env, target *engine.Target) error
}

// AskHooks returns the objection of a hook that would refuse what the run writes. It changes nothing.
// A hook whose secrets this process does not read is not asked, since failed logins may lock its account.
func (j *Job) AskHooks(ctx context.Context, env *engine.Env, target *engine.Target) error {
	for _, hook := range j.Hooks {
		if err := hook.Veto(ctx, env, target); err != nil {
			return err
		}
	}
	return nil
}

func (h Hook) vetoer() (vetoer, bool) {
	action, ok := h.action.(vetoer)
	return action, ok && slices.Contains(h.On, "succeeded")
}

// VetoNeedsSecrets reports whether the hook may object, but can only be asked by a process that reads its secrets.
func (h Hook) VetoNeedsSecrets() bool {
	_, ok := h.vetoer()
	return ok && !h.canLogIn
}

// Veto is [Job.AskHooks] for one hook.
func (h Hook) Veto(ctx context.Context, env *engine.Env, target *engine.Target) error {
	action, ok := h.vetoer()
	if !ok || !h.canLogIn {
		return nil
	}
	return h.limited(ctx, func(ctx context.Context) error { return action.Veto(ctx, env, target) })
}

// Check connects, changes nothing, and returns a line for `dray check`.
func (h Hook) Check(ctx context.Context, env *engine.Env, target *engine.Target) (note string, err error) {
	err = h.limited(ctx, func(ctx context.Context) (err error) {
		note, err = h.action.Check(ctx, env, target)
		return err
	})
	return note, err
}

// Call makes one attempt.
func (h Hook) Call(ctx context.Context, env *engine.Env, call *engine.HookCall) error {
	return h.limited(ctx, func(ctx context.Context) error { return h.action.Call(ctx, env, call) })
}

func (h Hook) limited(ctx context.Context, work func(context.Context) error) error {
	limit := h.action.Options().Limit
	attempt, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := engine.Guard(func() error { return work(attempt) })
	if err != nil && attempt.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no answer within its timeout of %s", limit)
	}
	return h.job.explain(err, h.Label, h.node)
}

func (d *decoder) hooks(j *Job, types []engine.Plugin[engine.Hook], doc *document) {
	var nodes []*node
	if writer, ok := j.Writer.(engine.HookedWriter); ok {
		if hookType, keys := writer.Hook(); hookType != "" {
			nodes = append(nodes, impliedHook(j.writerNode, hookType, keys))
		}
	}
	implied := len(nodes)
	for _, hook := range doc.Job.Hooks {
		nodes = append(nodes, hook.node)
	}
	if len(nodes) > maxHooks {
		d.refuse(nodes[maxHooks].problem("", "a job may have at most %d hooks", maxHooks))
		return
	}
	for i, n := range nodes {
		action, whole := d.hook(n, types, j.writerNode)
		if action == nil {
			continue
		}
		hook := j.newHook(action, n, i+1, doc)
		hook.Place, hook.whole = i+1-implied, whole
		hook.canLogIn = !d.access.SkipHooks || !reference.Match(n.appendJSON(nil))
		j.Hooks = append(j.Hooks, hook)
	}
}

func (j *Job) newHook(action engine.Hook, n *node, number int, doc *document) Hook {
	options := action.Options()
	attempts := cmp.Or(options.Attempts, *cmp.Or(doc.Job.Setting.Retry.Attempts, new(defaultHookAttempts)))
	label := fmt.Sprintf("hook %d (%s)", number, options.Type)
	return Hook{Label: label, On: options.On, Attempts: attempts, action: action, node: n, job: j}
}

// impliedHook is made of the writer's own nodes, so that its faults are shown there.
func impliedHook(writer *node, hookType string, keys map[string]string) *node {
	hook := &node{kind: objectNode, file: writer.file, line: writer.line, parent: writer.parent, step: writer.step}
	hook.set("type", hook.implied("type", stringNode, hookType))
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if value := writer.member(keys[name]); value != nil {
			hook.set(name, value)
		}
	}
	return hook
}

func (d *decoder) hook(n *node, types []engine.Plugin[engine.Hook], writer *node) (action engine.Hook, whole bool) {
	var names []string
	for _, t := range types {
		names = append(names, t.Name)
	}
	given := cmp.Or(n.member("type"), &node{}).text
	at := slices.Index(names, strings.ToLower(given))
	if at < 0 {
		d.refuse(n.problem("type", "%.40q is not a type of hook%s: use one of %s", given, suggest.Hint(given, names), strings.Join(names, ", ")))
		return nil, false
	}
	if n = withConnections(d, types[at], n, d.access.SkipHooks, map[string]string{}); n == nil {
		return nil, false
	}
	action = types[at].New()
	for _, k := range keysOf(reflect.TypeOf(action).Elem()) {
		if k.has("inherited") && n.member(k.name) == nil && writer.member(k.name) != nil {
			n.set(k.name, writer.member(k.name))
		}
	}
	whole = d.part(n, d.access.SkipHooks, func(n *node) { d.config(n, reflect.ValueOf(action)) })
	options := action.Options()
	options.Type = names[at]
	if options.Limit = cmp.Or(options.Limit, defaultHookTimeout); options.Timeout != "" {
		unit := ""
		if _, err := strconv.ParseFloat(options.Timeout, 64); err == nil {
			unit = "s"
		}
		options.Limit, _ = time.ParseDuration(options.Timeout + unit) // It is zero if malformed.
	}
	switch {
	case options.Limit <= 0:
		d.refuse(n.problem("timeout", "%.40q is not a length of time: write it as 90s or 5m", options.Timeout))
	case options.Attempts < 0:
		d.refuse(n.problem("attempts", "must be at least 1"))
	case len(options.On) == 0 && n.member("on") != nil && len(n.member("on").items) == 0:
		d.refuse(n.problem("on", "must not be empty: list succeeded, failed, cancelled or late"))
	}
	return action, whole
}

package sqlconn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
)

// Options are a URL's options. A dialect takes those it knows, in any case of
// letters, and then calls Finish.
type Options struct {
	entries map[string]option
	err     error
}

type option struct{ name, value string }

func newOptions() *Options { return &Options{entries: map[string]option{}} }

func (o *Options) set(name, value string) { o.entries[strings.ToLower(name)] = option{name, value} }

// Take removes the options of these names, and returns the first value.
func (o *Options) Take(names ...string) string {
	value := ""
	for _, name := range names {
		name = strings.ToLower(name)
		value = cmp.Or(value, o.entries[name].value)
		delete(o.entries, name)
	}
	return value
}

// OneOf takes an option that has a fixed set of values, in lower case.
func (o *Options) OneOf(name string, valid ...string) string {
	value := strings.ToLower(o.Take(name))
	if value != "" && !slices.Contains(valid, value) {
		o.err = fmt.Errorf("option %s must be one of %s", name, strings.Join(valid, ", "))
	}
	return value
}

// Bool takes a true or false option.
func (o *Options) Bool(name string, absent bool) bool {
	if entry, ok := o.entries[strings.ToLower(name)]; ok && entry.value == "" {
		o.Take(name)
		return true
	}
	value := o.OneOf(name, "true", "false", "yes", "no")
	return value == "true" || value == "yes" || value == "" && absent
}

// Duration takes an option that counts units of time; absent is zero.
func (o *Options) Duration(name string, unit time.Duration) time.Duration {
	count, err := strconv.ParseUint(cmp.Or(o.Take(name), "0"), 10, 31)
	if err != nil {
		o.err = fmt.Errorf("option %s must be a whole number, in units of %s", name, unit)
	}
	return time.Duration(count) * unit
}

// Finish reports a bad value, and warns of the options that were not taken.
func (o *Options) Finish(env *engine.Env) error {
	for _, key := range slices.Sorted(maps.Keys(o.entries)) {
		// A bare word may be the tail of a password that has an & in it.
		name := "without a value"
		if o.entries[key].value != "" {
			name = o.entries[key].name
		}
		env.Warnf("the JDBC URL option %s is not supported and is ignored", name)
	}
	return o.err
}

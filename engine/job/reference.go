package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// Key describes one key of a job file, for the reference.
type Key struct {
	// Path leads to the key, as in connection[].table.
	Path     string   `json:"path"`
	Type     string   `json:"type"`
	Required bool     `json:"required,omitempty"`
	Secret   bool     `json:"secret,omitempty"`
	Default  string   `json:"default,omitempty"`
	Values   []string `json:"values,omitempty"`
	Help     string   `json:"help"`
	// Usual says that many jobs need it, so a form shows it at once.
	Usual bool `json:"usual,omitempty"`
	// Connection says that it takes the name of a connection.
	Connection bool `json:"connection,omitempty"`
}

// Keys lists the keys of a job file outside the plugins' parameters.
func Keys() []Key {
	return slices.Concat(describe(reflect.TypeFor[document](), ""), describe(reflect.TypeFor[scheduleSection](), "job.schedule."),
		describe(reflect.TypeFor[triggerEntry](), "job.triggers[]."), describe(reflect.TypeFor[declaration](), "job.variables.NAME."))
}

// PluginKeys lists a plugin's parameters.
func PluginKeys[T any](plugin engine.Plugin[T]) []Key {
	keys := describe(reflect.TypeOf(plugin.New()).Elem(), "")
	if reflect.TypeFor[T]() == reflect.TypeFor[engine.Writer]() {
		keys = append(keys, describe(reflect.TypeFor[writerKeys](), "")...)
	}
	return keys
}

func describe(config reflect.Type, prefix string) []Key {
	var keys []Key
	for _, k := range keysOf(config) {
		if help := k.tag.Get("help"); help != "" {
			values, _ := k.enum()
			keys = append(keys, Key{
				Path: prefix + k.name, Type: k.typeName(), Required: k.required(), Secret: k.has("secret"),
				Default: k.tag.Get("default"), Values: values, Help: help,
				Usual: k.has("usual") || k.tag.Get("example") != "", Connection: k.tag.Get("login") == loginUse,
			})
		}
		if inner := element(k.typ); inner.Kind() == reflect.Struct {
			step := "."
			if k.typ.Kind() == reflect.Slice {
				step = "[]."
			}
			keys = append(keys, describe(inner, prefix+k.name+step)...)
		}
	}
	return keys
}

func (k key) typeName() string {
	name := "number"
	switch element(k.typ).Kind() {
	case reflect.String:
		name = "text"
	case reflect.Bool:
		name = "boolean"
	case reflect.Struct, reflect.Map:
		name = "object"
	}
	switch {
	case k.typ == reflect.TypeFor[json.RawMessage]():
		return anyShape
	case k.typ.Kind() != reflect.Slice:
		return name
	case k.has("single"):
		return name + " or list"
	}
	return name + " list"
}

// Template is a job file to fill in, with each plugin's required and usual keys.
func Template(reader engine.Plugin[engine.Reader], writer engine.Plugin[engine.Writer]) (string, error) {
	text := fmt.Sprintf(`{"job": {"setting": {"speed": {"channel": 4}, "errorLimit": {"record": 0}},
		"content": [{"reader": {"name": %q, "parameter": %s}, "writer": {"name": %q, "parameter": %s}}]}}`,
		reader.Name, sample(reflect.TypeOf(reader.New()), key{}), writer.Name, sample(reflect.TypeOf(writer.New()), key{}))
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(text), "", "  "); err != nil {
		return "", fmt.Errorf("an example tag of %s or %s is not JSON: %w", reader.Name, writer.Name, err)
	}
	return indented.String() + "\n", nil
}

func sample(t reflect.Type, k key) string {
	if example := k.tag.Get("example"); example != "" {
		return example
	}
	switch values, _ := k.enum(); {
	case t.Kind() == reflect.Pointer:
		return sample(t.Elem(), k)
	case t.Kind() == reflect.Slice:
		return "[" + sample(t.Elem(), k) + "]"
	case t.Kind() == reflect.Struct:
		var members []string
		for _, k := range keysOf(t) {
			if k.required() || k.tag.Get("example") != "" {
				members = append(members, fmt.Sprintf("%q: %s", k.name, sample(k.typ, k)))
			}
		}
		return "{" + strings.Join(members, ", ") + "}"
	case values != nil:
		return fmt.Sprintf("%q", values[0])
	}
	return `""`
}

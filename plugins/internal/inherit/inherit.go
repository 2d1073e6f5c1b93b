// Package inherit hands a writer's keys on to the reader that reads its rows back.
package inherit

import (
	"reflect"

	"github.com/dray-sync/dray/engine"
)

// Keys has these keys of a reader's parameter take the writer's values.
func Keys(parameter engine.Object, keys ...string) {
	for _, key := range keys {
		parameter[key] = engine.Inherited("%s", key)
	}
}

// KeysOf lists the job keys of a struct, with those of the structs that it embeds.
func KeysOf[Config any]() (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Config]()) {
		if key := field.Tag.Get("json"); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

package httpreader

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
)

// A name with broken text is read with U+FFFD in its place, and a warning. Its values are whole, and many jobs
// do not use the name.

func isBroken(name string) bool { return strings.ContainsRune(name, utf8.RuneError) }

// hasBrokenKey spares whole rows a second scan of their keys.
func hasBrokenKey(members map[string]json.RawMessage) bool {
	for name := range members {
		if isBroken(name) {
			return true
		}
	}
	return false
}

// warnOfBroken names only the first, since the rest have the same cause.
func (p *picker) warnOfBroken(env *engine.Env, name string) {
	if p.warnedOfBroken {
		return
	}
	p.warnedOfBroken = true
	env.Warnf("the name %.100q has U+FFFD, which stands for bytes that are not UTF-8 or for half of a surrogate pair: "+
		"set encoding, or have the API mended", name)
}

// checkBrokenKeys fails if two keys differed only in their broken text, since one's value would stand for both.
func (p *picker) checkBrokenKeys(env *engine.Env, row record) error {
	broken := slices.DeleteFunc(row.keys(), func(name string) bool { return !isBroken(name) })
	slices.Sort(broken)
	for i, name := range broken {
		p.warnOfBroken(env, name)
		if i > 0 && name == broken[i-1] && p.takes(name) {
			return fmt.Errorf("two keys have broken text, and both read as %.100q: set encoding", name)
		}
	}
	return nil
}

func (p *picker) takes(name string) bool {
	return slices.ContainsFunc(p.schema, func(field engine.Field) bool { return field.Name == name })
}

package parquet

import (
	"cmp"
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

// assembler makes JSON of a nested column, from the levels of its leaves.
type assembler struct {
	root   shape
	leaves []leafCursor
	one    engine.Column
	err    error
}

// leafCursor looks one entry ahead.
type leafCursor struct {
	*chunk
	print            engine.Printer
	defined, repeats uint32
	ended            bool
}

func (c *leafCursor) advance() {
	if c.ended = c.left == 0 && !c.nextPage(); c.ended {
		c.defined, c.repeats = 0, 0
		return
	}
	c.left--
	c.defined, c.repeats = c.definitions.next(), c.repetitions.next()
}

func newAssembler(r *reader, root shape, chunks []*chunk) *assembler {
	a := &assembler{root: root, leaves: make([]leafCursor, len(chunks))}
	for i, c := range chunks {
		a.leaves[i] = leafCursor{chunk: c, print: hive.JSONPrinter(c.kind, r.env.Formats)}
		a.leaves[i].advance()
	}
	return a
}

func (a *assembler) below(s *shape) []leafCursor {
	return a.leaves[s.firstLeaf-a.root.firstLeaf : s.endLeaf-a.root.firstLeaf]
}

func (a *assembler) read(dst *engine.Column, rows int) error {
	for ; rows > 0 && len(dst.Data) < columnar.EnoughBytes && a.err == nil; rows-- {
		for i := range a.leaves {
			if a.leaves[i].repeats != 0 {
				a.err = errDamaged
			}
		}
		if a.leaves[0].defined < a.root.present {
			a.pass(&a.root)
			dst.AppendNull()
		} else {
			dst.Data = a.appendValue(dst.Data, &a.root)
			dst.EndValue()
		}
	}
	for i := range a.leaves {
		a.err = cmp.Or(a.leaves[i].problem(), a.err)
	}
	return a.err
}

// pass moves every leaf below a shape on by one entry.
func (a *assembler) pass(s *shape) {
	leaves := a.below(s)
	for i := range leaves {
		if leaves[i].ended {
			a.err = cmp.Or(a.err, columnar.ErrCutShort)
		}
		leaves[i].advance()
	}
}

func (a *assembler) appendValue(dst []byte, s *shape) []byte {
	first := &a.below(s)[0]
	switch {
	case first.defined < s.present || first.ended:
		a.pass(s)
		return append(dst, "null"...)
	case s.form == "":
		a.one.Reset(first.kind)
		first.appendValue(&a.one)
		a.pass(s)
		return first.print(dst, &a.one, 0)
	case s.form == "struct":
		dst = append(dst, '{')
		for i := range s.members {
			dst = append(hive.AppendJSONString(dst, []byte(s.members[i].name)), ':')
			dst = append(a.appendValue(dst, &s.members[i]), ',')
		}
		return append(dst[:len(dst)-1], '}')
	}
	brackets := "[]"
	if s.form == "map" {
		brackets = "{}"
	}
	if first.defined < s.item.defined {
		a.pass(s)
		return append(dst, brackets...)
	}
	dst = append(dst, brackets[0])
	for more := true; more; more = first.repeats >= s.item.repeats && a.err == nil {
		if s.form == "map" {
			dst = append(hive.QuoteKey(a.appendValue(dst, &s.members[0]), len(dst)), ':')
		}
		if dst = append(a.appendValue(dst, &s.members[len(s.members)-1]), ','); len(dst) > columnar.MaxJSON {
			a.err = fmt.Errorf("a nested value has more than the limit of %d bytes", columnar.MaxJSON)
		}
	}
	return append(dst[:len(dst)-1], brackets[1])
}

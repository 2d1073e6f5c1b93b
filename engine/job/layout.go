package job

import "strings"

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

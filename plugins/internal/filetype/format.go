package filetype

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

// Format is what a value of fileType or fileFormat stands for.
type Format struct {
	Decoder func(Reading) (files.Decoder, error)
	// Encoder may return an [Accepter].
	Encoder func(Writing) (files.Encoder, error)
	// Codecs are the values of a writer's compress, and ReadCodecs those of a reader's. ReadCodecs is nil if the
	// files name their own codec or have none.
	Codecs, ReadCodecs Codecs
	// Suffix ends the names of the files, such as .jsonl. That of the codec follows if there are ReadCodecs.
	Suffix string
	// Concatenates says that files of the format, put end to end, are one file.
	Concatenates bool
	// ReadBack, if set, amends the reader that verifies the files. Its "column" is a []engine.Object, which
	// picks each of the fields by name or else by index, and gives no types.
	ReadBack func(w Writing, fields engine.Schema, back *engine.ReadBack)
}

// Accepter is an encoder that has a say in the kinds that it is given. Others get the source's own.
type Accepter interface {
	// Accept gets columns that each have a name of their own.
	Accept(env *engine.Env, columns engine.Schema) (engine.Schema, error)
}

// IsCommon reports whether all file plugins read and write this format alike.
func IsCommon(name string) bool { return formats()[name].Encoder != nil }

func commonNames(key string) (names []string) {
	for name, format := range formats() {
		if format.Encoder != nil && (key == "fileType" || key == "fileFormat") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// MoreChoices adds the common formats to the enum of a reader's key.
func (ReadKeys) MoreChoices(key string) []string { return commonNames(key) }

// MoreChoices adds the common formats to the enum of a writer's key.
func (WriteKeys) MoreChoices(key string) []string { return commonNames(key) }

// Reading is what a job tells a decoder.
type Reading struct {
	ReadKeys
	Text textformat.ReadOptions
	// Picks is nil for "*".
	Picks []files.Pick
	// Codec is set by [Reading.NewDecoder].
	Codec compression.Codec

	// ByName, Ignored and WallClocks are as in columnar.Decoder.
	ByName     bool
	Ignored    []int
	WallClocks bool
	RcTypes    []string
}

// NewDecoder reads the format that the job's key names. As in DataX, compress may say anything for the files that
// name their own codec.
func (r Reading) NewDecoder(key, name, compress string) (_ files.Decoder, err error) {
	format := formats()[name]
	if format.ReadCodecs != nil {
		if r.Codec, err = format.ReadCodecs.Choose(key+" "+name, compress); err != nil {
			return nil, err
		}
	}
	return format.Decoder(r)
}

// Writing is what a job tells the encoder of a common format.
type Writing struct {
	WriteKeys
	Text textformat.WriteOptions
	// Codec is set by [Writing.NewOutput].
	Codec compression.Codec
}

// Output is a common format as one job writes it.
type Output struct {
	// Encoder and Headless are as in [files.Writing].
	Encoder, Headless files.Encoder
	Suffix            string

	name, compress string
	writing        Writing
}

// NewOutput writes the common format that the job's key names.
func (w Writing) NewOutput(key, name, compress string) (_ *Output, err error) {
	format := formats()[name]
	if w.Codec, err = format.Codecs.Choose(key+" "+name, compress); err != nil {
		return nil, err
	}
	o := &Output{Suffix: format.Suffix, name: name, writing: w}
	if format.ReadCodecs != nil {
		o.Suffix += w.Codec.Suffix()
		o.compress = compress
	}
	o.Encoder, err = format.Encoder(w)
	if format.Concatenates {
		o.Headless = o.Encoder
	}
	return o, err
}

// Schema is what the writer asks of the source. declared is nil for "*". A column that it gives no type keeps the
// source's.
func (o *Output) Schema(env *engine.Env, declared []hive.Column, source engine.Schema) (engine.Schema, error) {
	key, header := "column", o.writing.Text.Header
	if declared == nil && len(header) > 0 && len(source) > 0 {
		if len(header) != len(source) {
			return nil, engine.BadKey("header", "has %d names, but the reader gives %d columns",
				len(header), len(source))
		}
		key = "header"
		for _, name := range header {
			declared = append(declared, hive.Column{Name: name})
		}
	}
	if declared == nil {
		key, declared = "header", make([]hive.Column, len(source))
	}
	schema, seen := make(engine.Schema, len(declared)), map[string]bool{}
	for i, c := range declared {
		if i < len(source) {
			schema[i] = source[i]
		}
		name := cmp.Or(c.Name, schema[i].Name, fmt.Sprintf("_col%d", i))
		if seen[name] {
			return nil, engine.BadKey(key, "two columns are named %s: give each its own name here, or in the reader",
				name)
		}
		seen[name] = true
		if c.Type.Name != "" {
			schema[i] = c.Field()
		}
		schema[i].Name = name
	}
	if accepter, ok := o.Encoder.(Accepter); ok {
		return accepter.Accept(env, schema)
	}
	return schema, nil
}

// ReadBack has all that a reader of files with these fields needs, but its name and where the files are. key is its
// name for the format.
func (o *Output) ReadBack(key string, fields engine.Schema) engine.ReadBack {
	columns := StoredColumns(fields)
	back := engine.ReadBack{Parameter: engine.Object{key: o.name, "column": columns, "compress": o.compress}}
	if amend := formats()[o.name].ReadBack; amend != nil {
		amend(o.writing, fields, &back)
	}
	return back
}

// StoredColumns is the "column" of a reader of files that have these fields, and know their names and types.
func StoredColumns(fields engine.Schema) []engine.Object {
	columns := make([]engine.Object, len(fields))
	for i := range columns {
		columns[i] = engine.Object{"index": i}
	}
	files.PickByName(columns, fields.Names())
	return columns
}

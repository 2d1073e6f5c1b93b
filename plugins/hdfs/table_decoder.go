package hdfs

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/orc"
	"github.com/dray-sync/dray/plugins/internal/parquet"
	"github.com/dray-sync/dray/plugins/internal/textformat"
)

// tableDecoder reads the files of one partition as Hive does. It gives NULL for a column that a file lacks.
type tableDecoder struct {
	*tableColumns
	format    tableFormat
	partition string
	// listed are the job's own columns, or nil.
	listed     []files.Pick
	wallClocks bool
}

func (r *reader) decoderFor(columns *tableColumns, format tableFormat, partition string) files.Decoder {
	return &tableDecoder{columns, format, partition, r.picks, r.ParquetUtcTimestamp}
}

// Describe only sees that the first file is of the format, since Hive has given the columns.
func (d *tableDecoder) Describe(_ *engine.Env, in *files.Input, _ *engine.Source) (bool, error) {
	return true, in.Expect(d.format.FileType)
}

func (d *tableDecoder) Cut(env *engine.Env, in *files.Input, size int64) ([]files.Range, error) {
	if d.format.FileType != "text" {
		return (&columnar.Decoder{ReadFooter: d.readFooter}).Cut(env, in, size)
	}
	text, err := d.textDecoder(in, nil)
	if err != nil {
		return nil, err
	}
	return text.Cut(env, in, size)
}

func (d *tableDecoder) Decode(
	env *engine.Env, in *files.Input, src *engine.Source, r files.Range, out *engine.Output,
) error {
	if d.format.FileType == "text" {
		text, err := d.textDecoder(in, d.picks(src.Schema, positions(d.Stored, d.format.Width)))
		if err != nil {
			return err
		}
		return text.Decode(env, in, src, r, out)
	}
	file, err := d.readFooter(env, in)
	if err != nil {
		return err
	}
	picks := d.picks(src.Schema, d.placesIn(file.Schema))
	decoder := &columnar.Decoder{
		ReadFooter: func(*engine.Env, *files.Input) (*columnar.File, error) { return file, nil },
		Picks:      picks, Ignored: []int{-1}, WallClocks: d.wallClocks,
	}
	return decoder.Decode(env, in, src, r, out)
}

func (d *tableDecoder) readFooter(env *engine.Env, in *files.Input) (*columnar.File, error) {
	if d.format.FileType == "orc" {
		return orc.ReadFooter(env, in)
	}
	return parquet.Source{WallClocks: d.wallClocks}.ReadFooter(env, in)
}

// textDecoder takes the codec from the file's name, as Hadoop does.
func (d *tableDecoder) textDecoder(in *files.Input, picks []files.Pick) (*textformat.Decoder, error) {
	codec := map[string]compression.Codec{
		".gz": compression.Gzip, ".bz2": compression.Bzip2, ".zst": compression.Zstd, ".deflate": compression.Deflate,
		".snappy": compression.HadoopSnappy, ".lzo": compression.Lzop, ".lzo_deflate": compression.HadoopLZO,
	}[path.Ext(in.Name)]
	options := textformat.ReadOptions{
		FieldDelimiter: &d.format.Delimiter, NullFormat: &d.format.Null, EscapeChar: d.format.Escape,
		Encoding: d.format.Encoding, SkipHeader: d.format.Header,
	}
	return options.NewTableDecoder(picks, codec)
}

// positions gives each of these many columns its own place, or -1 past the width.
func positions(columns, width int) []int {
	places := slices.Repeat([]int{-1}, columns)
	for i := range min(columns, width) {
		places[i] = i
	}
	return places
}

// placesIn finds the table's columns in a file. Parquet goes by name. So does ORC if the table has all of the file's
// names, which is not so if an old Hive wrote it or a column was renamed since.
func (d *tableDecoder) placesIn(file engine.Schema) []int {
	names := d.All[:d.Stored].Names()
	isStrange := slices.Contains(files.Pair(file.Names(), d.All.Names()), -1)
	if d.format.ByPosition || d.format.FileType == "orc" && isStrange {
		return positions(d.Stored, len(file))
	}
	return files.Pair(names, file.Names())
}

// picks makes the source's columns of a file that has the table's in these places. One with neither a field nor a
// value is NULL.
func (d *tableDecoder) picks(schema engine.Schema, places []int) []files.Pick {
	picks := make([]files.Pick, len(d.Read))
	for i, at := range d.Read {
		p := &picks[i]
		if i < len(d.listed) {
			*p = d.listed[i]
		}
		p.Kind = schema[i].Kind
		p.Name = cmp.Or(schema[i].Name, fmt.Sprint("#", i))
		switch {
		case at >= d.Stored:
			p.Field = -1
			p.Value = d.valueIn(d.partition, at)
		case at >= 0:
			p.Field = places[at]
		}
	}
	return picks
}

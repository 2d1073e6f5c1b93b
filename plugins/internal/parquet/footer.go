package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/files"
)

// codecs is indexed by CompressionCodec.
func codecs() []compression.Codec {
	return []compression.Codec{
		compression.None, compression.RawSnappy, compression.Gzip, "lzo", compression.Brotli, compression.HadoopLZ4, compression.Zstd, compression.RawLZ4,
	}
}

// Source opens files for a [columnar.Decoder].
type Source struct {
	// WallClocks takes INT96 values for wall clocks rather than instants.
	WallClocks bool
}

type reader struct {
	Source
	env       *engine.Env
	in        *files.Input
	footer    format.FileMetaData
	rawFooter []byte
	columns   []shape
	leaves    []*node
	calendars calendars

	sections columnar.Sections
	blocks   map[compression.Codec]*compression.Blocks
	// chunks keeps each column's memory from one row group to the next.
	chunks []*chunk
}

// ReadFooter reads a file's schema and row groups.
func (s Source) ReadFooter(env *engine.Env, in *files.Input) (*columnar.File, error) {
	if err := in.Expect("parquet"); err != nil {
		return nil, err
	}
	r := &reader{Source: s, env: env, in: in, blocks: map[compression.Codec]*compression.Blocks{}}
	if err := r.readTail(); err != nil {
		return nil, err
	}
	root, _, err := parseNodes(r.footer.Schema, 0)
	if err != nil || len(root.children) == 0 {
		return nil, errors.Join(errors.New("it has no valid schema"), err)
	}
	r.leaves, r.calendars = root.number(nil), calendarsOf(&r.footer)
	r.warnOfWallClocks()
	file := &columnar.File{Tree: r.tree, Rows: r.footer.NumRows, Open: r.openGroup, Index: &index{reader: r}}
	for _, n := range root.children {
		column, kind := shapeOf(n).column(s.WallClocks)
		field := column.Field()
		field.Kind = kind
		r.columns, file.Schema = append(r.columns, shapeOf(n)), append(file.Schema, field)
	}
	err = r.listGroups(file)
	for i := 0; err == nil && i < len(r.columns); i++ {
		file.AllNull = append(file.AllNull, r.isAllNull(r.columns[i]))
	}
	return file, err
}

// isAllNull matters since writers give a column with no values any type.
func (r *reader) isAllNull(column shape) bool {
	hasValues := func(g format.RowGroup) bool {
		m := &g.Columns[column.firstLeaf].MetaData
		return m.Statistics.NullCount != m.NumValues
	}
	return column.form == "" && (column.annotation == "UNKNOWN" || !slices.ContainsFunc(r.footer.RowGroups, hasValues))
}

func (r *reader) readTail() error {
	const trailer = 8
	tail, err := columnar.Tail(r.in, nil, 16<<10)
	switch {
	case err != nil:
		return err
	case strings.HasSuffix(string(tail), "PARE"):
		return errors.New("it is encrypted, which Dray cannot read")
	case len(tail) < len(magic)+trailer || !strings.HasSuffix(string(tail), magic):
		return errors.New("it does not end as a Parquet file does: it is cut short or still being written")
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailer:])) + trailer
	if length > r.in.Size {
		return errDamaged
	}
	if tail, err = columnar.Tail(r.in, tail, length); err != nil {
		return err
	}
	r.rawFooter = tail[int64(len(tail))-length:]
	if _, err := unmarshal(r.rawFooter, &r.footer); err != nil {
		return fmt.Errorf("its footer does not parse (%w): %w", err, errDamaged)
	}
	if r.footer.EncryptionAlgorithm.Value != nil {
		return errors.New("it has encrypted columns, which Dray cannot read")
	}
	return nil
}

func (r *reader) listGroups(file *columnar.File) error {
	var used []string
	for _, g := range r.footer.RowGroups {
		if len(g.Columns) != len(r.leaves) {
			return errDamaged
		}
		file.Groups = append(file.Groups, columnar.Group{Offset: startOf(&g.Columns[0].MetaData), Rows: g.NumRows})
		for i := range g.Columns {
			codec := g.Columns[i].MetaData.Codec
			if g.Columns[i].FilePath != "" {
				return errors.New("it only sums up other files: read those")
			}
			if uint(codec) >= uint(len(codecs())) || codec == format.LZO {
				return errors.New("it is compressed with LZO or a codec that Dray does not know: write it with snappy, gzip or zstd")
			}
			if name := string(codecs()[codec]); !slices.Contains(used, name) {
				used = append(used, name)
			}
		}
	}
	file.Compression = strings.Join(used, ",")
	return nil
}

func startOf(m *format.ColumnMetaData) int64 {
	if m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < m.DataPageOffset || m.DataPageOffset == 0) {
		return m.DictionaryPageOffset
	}
	return m.DataPageOffset
}

func (r *reader) openGroup(group int, columns []int) ([]columnar.Values, error) {
	metadata := r.footer.RowGroups[group].Columns
	var total int64
	for _, column := range columns {
		for leaf := r.columns[column].firstLeaf; leaf < r.columns[column].endLeaf; leaf++ {
			total += metadata[leaf].MetaData.TotalCompressedSize
		}
	}
	r.sections.Recycle()
	readers, used := make([]columnar.Values, len(columns)), 0
	for i, column := range columns {
		s, first := r.columns[column], used
		for leaf := s.firstLeaf; leaf < s.endLeaf; leaf++ {
			if used == len(r.chunks) {
				r.chunks = append(r.chunks, &chunk{})
			}
			if err := r.chunks[used].open(r, r.leaves[leaf], &metadata[leaf].MetaData, total); err != nil {
				return nil, err
			}
			used++
		}
		if s.form != "" {
			readers[i] = newAssembler(r, s, r.chunks[first:used]).read
			continue
		}
		if readers[i] = r.chunks[first].read; metadata[s.firstLeaf].MetaData.NumValues != r.footer.RowGroups[group].NumRows {
			return nil, fmt.Errorf("column %s has another number of rows than the footer counts: %w", s.name, errDamaged)
		}
	}
	return readers, nil
}

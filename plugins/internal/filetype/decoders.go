package filetype

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/orc"
	"github.com/dray-sync/dray/plugins/internal/parquet"
	"github.com/dray-sync/dray/plugins/internal/seqfile"
)

func textDecoder(r Reading) (files.Decoder, error) { return r.Text.NewDecoder(r.Picks, r.Codec) }

func (r Reading) columnar(readFooter func(*engine.Env, *files.Input) (*columnar.File, error)) *columnar.Decoder {
	return &columnar.Decoder{
		ReadFooter: readFooter, Picks: r.Picks, Null: r.Text.NullFormat, ByName: r.ByName, Ignored: r.Ignored,
	}
}

func orcDecoder(r Reading) (files.Decoder, error) { return r.columnar(orc.ReadFooter), nil }

func parquetDecoder(r Reading) (files.Decoder, error) {
	decoder := r.columnar(parquet.Source{WallClocks: r.WallClocks}.ReadFooter)
	decoder.WallClocks = r.WallClocks
	return decoder, nil
}

func sequenceDecoder(r Reading) (files.Decoder, error) {
	r.Text.SkipHeader = false // Its records have no header.
	text, err := r.Text.NewHiveDecoder(r.Picks, "")
	return seqfile.Sequence{Text: text}, err
}

func rcDecoder(r Reading) (files.Decoder, error) {
	r.Text.SkipHeader = false // Its records have no header.
	text, err := r.Text.NewHiveDecoder(r.Picks, "")
	types, typesErr := rcTypes(r.RcTypes)
	return seqfile.RC{Text: text, Types: types}, cmp.Or(err, typesErr)
}

// rcTypes reads a reader's rcTypes.
func rcTypes(names []string) (types []hive.Type, err error) {
	for i, name := range names {
		t, err := hive.Parse(name)
		if err == nil && t.Nested() {
			err = errors.New("nested values in this form cannot be read: " +
				"list the column as binary, and leave it out of column")
		}
		if err != nil {
			return nil, &engine.KeyError{Key: fmt.Sprintf("rcTypes[%d]", i), Err: err}
		}
		types = append(types, t)
	}
	return types, nil
}

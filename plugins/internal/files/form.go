package files

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// Form is how a file holds its rows, as far as a writer could tell the difference.
type Form struct {
	Compression string
	// Columns are the file's own. Those of text have only the kind that they are read as.
	Columns engine.Schema
	// Null is the text that the reader takes for NULL, if any.
	Null *string

	Delimiter, Encoding, Escape string
	Header                      []string
	// WallClocks says that Parquet's INT96 values are not instants.
	WallClocks bool

	// Altered, if set, says how the reader changes the rows.
	Altered string
	// Rows is negative if only decoding would tell.
	Rows int64 `json:"-"`
}

// Former is a [Decoder] whose files may be copied as they are.
type Former interface {
	Form(env *engine.Env, in *Input) (Form, error)
}

// Taker says why a writer cannot take a file of this form as it is, or returns "".
type Taker func(Form) string

// Receiver is a writer that can take some files as they are.
type Receiver interface {
	// Differs is a [Taker] for files of this type, such as csv or parquet.
	Differs(fileType string, form Form) string
}

// TakerOf is nil unless the writer is a [Receiver].
func TakerOf(w engine.Writer, fileType string) Taker {
	receiver, ok := w.(Receiver)
	if !ok {
		return nil
	}
	return func(form Form) string { return receiver.Differs(fileType, form) }
}

// Alters says how picks change a row of this width, or returns "". keeps tells
// whether a pick gives the column at its own place, unchanged.
func Alters(picks []Pick, width int, keeps func(i int, p Pick) bool) string {
	if picks != nil && len(picks) != width {
		return fmt.Sprintf("the reader lists %d of %d columns", len(picks), width)
	}
	for i, p := range picks {
		if p.Value != nil || p.pattern != nil || !keeps(i, p) {
			return fmt.Sprintf("the reader's column[%d] is not the file's own", i)
		}
	}
	return ""
}

// planCopy makes the source Verbatim if the writer takes its first file.
func (r Reading) planCopy(ctx context.Context, env *engine.Env, first storage.Info, src *engine.Source) error {
	former, ok := r.Decoder.(Former)
	if !ok {
		return nil
	}
	return withInput(ctx, r.Store, first, func(in *Input) error {
		form, err := former.Form(env, in)
		reason := form.Altered
		if err == nil && reason == "" {
			reason = r.CopyTo(form)
		}
		if src.Verbatim = reason == ""; src.Verbatim {
			src.Spec, _ = json.Marshal(form) // Plain structs always encode.
			src.Notes = append(src.Notes, "byte copy: files are moved without decoding, and verified by checksum")
		} else {
			src.Notes = append(src.Notes, "rows are decoded and written anew, since "+reason)
		}
		return err
	})
}

// copy declines a file whose form is not the one that was planned.
func (r Reading) copy(env *engine.Env, in *Input, src *engine.Source, out *engine.Output) (copied bool, err error) {
	if !src.Verbatim {
		return false, nil
	}
	form, err := r.Decoder.(Former).Form(env, in)
	if err != nil {
		return false, err
	}
	if spec, _ := json.Marshal(form); !bytes.Equal(spec, src.Spec) {
		env.Warn("some files differ from the first in their columns or compression, so they are decoded rather than copied")
		return false, nil
	}
	if _, err := in.Seek(0, io.SeekStart); err != nil {
		return false, err
	}
	return true, out.Copy(in, in.Size, form.Rows)
}

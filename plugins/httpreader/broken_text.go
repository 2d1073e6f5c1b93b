package httpreader

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"unicode/utf8"

	"github.com/dray-sync/dray/internal/lazy"
)

// textPiece matches a surrogate pair, half of one, any other escape, or a byte that is not UTF-8.
var textPiece = lazy.Regexp(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u[dD][89a-fA-F]..|\\.|\x{FFFD}`)

// hideBroken spells out what encoding/json would turn into U+FFFD: half a surrogate pair, and bytes that are not
// UTF-8. restore puts them back into JSON that was made from the result, so that their rows are found dirty.
func hideBroken(text []byte) (hidden []byte, restore func([]byte) []byte) {
	if utf8.Valid(text) && !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return text, func(made []byte) []byte { return made }
	}
	mark := []byte(rand.Text())
	hidden = textPiece().ReplaceAllFunc(text, func(piece []byte) []byte {
		if len(piece) != len(`\ud83d`) && utf8.Valid(piece) {
			return piece
		}
		return fmt.Appendf(nil, "%s%x%[1]s", mark, piece)
	})
	return hidden, func(made []byte) []byte {
		parts := bytes.Split(made, mark)
		for i := 1; i < len(parts); i += 2 {
			parts[i], _ = hex.AppendDecode(nil, parts[i]) // It was encoded above.
		}
		return bytes.Join(parts, nil)
	}
}

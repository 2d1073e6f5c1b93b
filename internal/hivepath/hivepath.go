// Package hivepath writes and reads the name=value folders of Hive's partitions.
package hivepath

import (
	"strconv"
	"strings"
)

// Null stands in a folder's name for NULL and for empty text.
const Null = "__HIVE_DEFAULT_PARTITION__"

// Level is one folder of a partition, unescaped.
type Level struct{ Name, Value string }

// AppendLevel appends a folder's name.
func AppendLevel(dst []byte, name string, value []byte) []byte {
	dst = append(appendEscaped(dst, name), '=')
	if len(value) == 0 {
		return append(dst, Null...)
	}
	return appendEscaped(dst, value)
}

func appendEscaped[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// Parse reads a folder's name. It is false if that is not a partition's.
func Parse(folder string) (Level, bool) {
	name, value, ok := strings.Cut(folder, "=")
	return Level{unescape(name), unescape(value)}, ok && name != ""
}

// unescape keeps a % that starts no escape, as Hive does.
func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				plain.WriteRune(rune(code))
				i += 2
				continue
			}
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// Find returns the value of the deepest folder in a path that has this name, in any case.
func Find(path, name string) (value string, found bool) {
	for folder := range strings.SplitSeq(path, "/") {
		if level, ok := Parse(folder); ok && strings.EqualFold(level.Name, name) {
			value, found = level.Value, true
		}
	}
	return value, found
}

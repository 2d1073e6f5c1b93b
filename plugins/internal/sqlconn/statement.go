package sqlconn

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// TrimStatement takes the space and the closing semicolons, full-width ones too, off a job's SQL.
func TrimStatement(sql string) string {
	return strings.TrimRight(strings.TrimSpace(sql), ";； \t\r\n")
}

// NamesTable reports whether SQL has @table or this name as a whole word, in any case.
func NamesTable(sql, table string) bool {
	sql = strings.ToLower(sql)
	return hasWord(sql, "@table") || hasWord(sql, strings.ToLower(table))
}

func hasWord(text, word string) bool {
	isPart := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsNumber(r) || strings.ContainsRune("_$@-", r)
	}
	for at := range text {
		if word == "" || !strings.HasPrefix(text[at:], word) {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+len(word):])
		if !isPart(before) && !isPart(after) {
			return true
		}
	}
	return false
}

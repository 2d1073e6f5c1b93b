package mysql

import (
	"strings"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

func naming() sqlconn.Naming { return sqlconn.Naming{Open: "`", Close: "`"} }

func quoteName(name string) string { return naming().Quote(name) }

// quoteAccount gives a value of CURRENT_USER() as GRANT takes it.
func quoteAccount(account string) string {
	at := max(strings.LastIndexByte(account, '@'), 0)
	return quoteName(account[:at]) + "@" + quoteName(strings.TrimPrefix(account[at:], "@"))
}

package mysql

import (
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

func naming() sqlconn.Naming { return sqlconn.Naming{Open: "`", Close: "`"} }

func quoteName(name string) string { return naming().Quote(name) }

package mysql

import (
	"regexp"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

var (
	selectWord    = regexp.MustCompile(`(?i)\bselect\b`)
	givesRowsLate = regexp.MustCompile(`(?i)^\s*(call|show|desc|describe|explain)\b`)
)

func naming() sqlconn.Naming { return sqlconn.Naming{Open: "`", Close: "`"} }

func quoteName(name string) string { return naming().Quote(name) }

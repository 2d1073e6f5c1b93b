package postgresql

import (
	"context"

	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

var _ sqlwrite.Scripter = (*writeSession)(nil)

func (s *writeSession) InTransaction(context.Context) (bool, error) {
	return !s.idle(), nil
}

func (*writeSession) StringRule() sqlwrite.StringRule { return sqlwrite.OneTransaction }

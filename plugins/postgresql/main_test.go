package postgresql

import (
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
)

var servers = testserver.NewPool()

func TestMain(m *testing.M) {
	defer servers.Close()
	m.Run()
}

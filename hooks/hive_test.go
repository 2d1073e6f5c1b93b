package hooks

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	api "github.com/beltran/gohive/hiveserver"

	"github.com/dray-sync/dray/engine"
)

// describer is a HiveServer2 that answers its first statement with these lines.
type describer struct {
	api.TCLIService
	lines []string
}

func (*describer) OpenSession(context.Context, *api.TOpenSessionReq) (*api.TOpenSessionResp, error) {
	return &api.TOpenSessionResp{Status: &api.TStatus{}, SessionHandle: &api.TSessionHandle{SessionId: &api.THandleIdentifier{}}}, nil
}

func (*describer) ExecuteStatement(context.Context, *api.TExecuteStatementReq) (*api.TExecuteStatementResp, error) {
	return &api.TExecuteStatementResp{Status: &api.TStatus{}, OperationHandle: &api.TOperationHandle{OperationId: &api.THandleIdentifier{}}}, nil
}

func (*describer) GetOperationStatus(context.Context, *api.TGetOperationStatusReq) (*api.TGetOperationStatusResp, error) {
	return &api.TGetOperationStatusResp{Status: &api.TStatus{}, OperationState: new(api.TOperationState_FINISHED_STATE)}, nil
}

func (d *describer) FetchResults(context.Context, *api.TFetchResultsReq) (*api.TFetchResultsResp, error) {
	column := &api.TColumn{StringVal: &api.TStringColumn{Values: d.lines}}
	d.lines = nil
	return &api.TFetchResultsResp{Status: &api.TStatus{}, Results: &api.TRowSet{Columns: []*api.TColumn{column}}}, nil
}

func (*describer) CloseOperation(context.Context, *api.TCloseOperationReq) (*api.TCloseOperationResp, error) {
	return &api.TCloseOperationResp{Status: &api.TStatus{}}, nil
}

func (*describer) CloseSession(context.Context, *api.TCloseSessionReq) (*api.TCloseSessionResp, error) {
	return &api.TCloseSessionResp{Status: &api.TStatus{}}, nil
}

// serve takes one connection, and returns its URL.
func (d *describer) serve(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		protocol, processor := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil), api.NewTCLIServiceProcessor(d)
		for more := true; more; {
			more, _ = processor.Process(t.Context(), protocol, protocol)
		}
	}()
	return "jdbc:hive2://" + listener.Addr().String() + "/;auth=noSasl"
}

func TestCheckDoesNotTakeATableWithOtherPartitionsForAMissingOne(t *testing.T) {
	hive := &describer{lines: []string{"id", "", "# Partition Information", "# col_name", "", "city"}}
	hook := &hiveHook{server: server{JdbcURL: hive.serve(t)}, Table: "orders", Mode: "add", PartitionField: []string{"dt"}, CreateTable: true}
	if err := hook.Validate(); err != nil {
		t.Fatal(err)
	}
	target := &engine.Target{Layout: "STORED AS ORC", SampleFolder: "hdfs://dw/orders/dt=1", Schema: engine.Schema{{Name: "id", Native: "int"}}}
	if finding, err := hook.Check(t.Context(), &engine.Env{}, target); err == nil || !strings.Contains(err.Error(), "is partitioned by (city)") {
		t.Errorf("got %q, %v", finding, err)
	}
}

package mysql

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

// Relatives returns the plugins of other systems that speak MySQL's protocol. They are also in plugins.Builtin.
func Relatives() (relatives engine.Plugins) {
	systems := []string{"mysql"}
	addReader := func(prefix, system, sameKeysAs string, create func() engine.Reader) {
		relatives.Readers = append(relatives.Readers, engine.Plugin[engine.Reader]{
			Name: prefix + "reader", Summary: "Reads tables or queries from " + system + ".", SameKeysAs: sameKeysAs,
			New: create, Systems: systems,
		})
	}
	addWriter := func(prefix, system, sameKeysAs string, create func() engine.Writer) {
		relatives.Writers = append(relatives.Writers, engine.Plugin[engine.Writer]{
			Name: prefix + "writer", Summary: "Writes tables in " + system + ".", SameKeysAs: sameKeysAs,
			New: create, Systems: systems,
		})
	}
	addReader("drds", "DRDS and PolarDB-X", "mysqlreader", Reader().New)
	addReader("doris", "Doris", "mysqlreader", Reader().New)
	addReader("starrocks", "StarRocks", "mysqlreader", Reader().New)
	addReader("oceanbasev10", "OceanBase in its MySQL mode", "", func() engine.Reader { return &oceanBaseReader{} })
	addWriter("drds", "DRDS and PolarDB-X", "", func() engine.Writer { return &replacingWriter{} })
	addWriter("adbmysql", "AnalyticDB for MySQL", "drdswriter", func() engine.Writer { return &replacingWriter{} })
	addWriter("oceanbasev10", "OceanBase in its MySQL mode", "", func() engine.Writer { return &oceanBaseWriter{} })
	return relatives
}

// replacingWriter differs from MySQL's in its default.
type replacingWriter struct {
	writer
	WriteMode string `json:"writeMode" opts:"usual" default:"replace" help:"As in mysqlwriter, but replace by default."`
}

func (w *replacingWriter) Validate() error {
	w.writer.WriteMode = w.WriteMode
	return w.init(connectRelative)
}

// connectRelative finds out whether the server has savepoints, whatever it says of its engines.
func connectRelative(ctx context.Context, env *engine.Env, login sqlconn.Login) (*conn, error) {
	c, err := connect(ctx, env, login)
	if err != nil {
		return nil, err
	}
	return c, c.askOfSavepoints(ctx)
}

// askOfSavepoints closes the session if it fails.
func (c *conn) askOfSavepoints(ctx context.Context) (err error) {
	// On these servers LOAD DATA may commit by itself.
	c.address.mayLoad = false
	for _, statement := range []string{"START TRANSACTION", "SAVEPOINT dray", "ROLLBACK TO SAVEPOINT dray"} {
		if err == nil {
			err = c.Exec(ctx, statement)
		}
	}
	if c.address.plainSQL = c.address.plainSQL || isRefusal(err); err == nil || isRefusal(err) {
		err = c.tryExec(ctx, "ROLLBACK")
	}
	if err != nil {
		c.Close()
	}
	return err
}

type oceanBaseReader struct {
	sqlread.Reader
	PartitionName   string          `json:"partitionName" opts:"blank" help:"Refused: write PARTITION (name) in querySql."`
	ReadByPartition json.RawMessage `json:"readByPartition" help:"Ignored: see splitPk."`
	ReadBatchSize   json.RawMessage `json:"readBatchSize" help:"Ignored: rows are streamed."`
	WeakRead        json.RawMessage `json:"weakRead" help:"Ignored: reads are strong, unless session says otherwise."`
	QueryTimeout    json.RawMessage `json:"queryTimeout" help:"Ignored: see setting.timeout."`
	RetryLimit      json.RawMessage `json:"retryLimit" help:"Ignored: see setting.retry."`
}

func (r *oceanBaseReader) Validate() error {
	if r.PartitionName != "" {
		return engine.BadKey("partitionName", "is not supported: write PARTITION (name) in querySql")
	}
	return r.Init(sqlread.Dialect{
		Connect: func(ctx context.Context, env *engine.Env, login sqlconn.Login) (sqlread.Session, error) {
			return connectOceanBase(ctx, env, login)
		},
	})
}

type oceanBaseWriter struct {
	writer
	Mode          string          `json:"obWriteMode" default:"update" enum:"insert,update,replace,,fold" help:"With insert, a row whose key exists is dirty. Otherwise it updates the old one."`
	WriteMode     json.RawMessage `json:"writeMode" help:"Ignored, as in DataX: see obWriteMode."`
	UpdateColumns string          `json:"obUpdateColumns" opts:"blank" help:"Refused: all of the job's columns are updated."`
	Threshold     json.RawMessage `json:"memstoreThreshold" help:"Ignored: the server slows its writers by itself."`
	Threads       json.RawMessage `json:"writerThreadCount" help:"Ignored: see speed.channel."`
	DirectPath    json.RawMessage `json:"directPath" help:"Ignored: rows go by INSERT."`
}

func (w *oceanBaseWriter) Validate() error {
	if w.UpdateColumns != "" {
		return engine.BadKey("obUpdateColumns", "is not supported: list only the key and these columns, on both sides")
	}
	w.writer.WriteMode = strings.Replace(w.Mode, "replace", "update", 1)
	return w.init(func(ctx context.Context, env *engine.Env, login sqlconn.Login) (*conn, error) {
		c, err := connectOceanBase(ctx, env, login)
		if err != nil {
			return nil, err
		}
		return c, c.askOfSavepoints(ctx)
	})
}

// oceanBaseLogin takes the cluster and the tenant out of a URL, where DataX's jobs have them.
func oceanBaseLogin(login sqlconn.Login) sqlconn.Login {
	if parts := strings.Split(login.URL, "||_dsc_ob10_dsc_||"); len(parts) == 3 {
		login.URL, login.User = parts[2], strings.TrimSpace(parts[1])+":"+login.User
	}
	login.URL = strings.Replace(strings.TrimSpace(login.URL), "jdbc:oceanbase:", "jdbc:mysql:", 1)
	return login
}

func connectOceanBase(ctx context.Context, env *engine.Env, login sqlconn.Login) (*conn, error) {
	c, err := connect(ctx, env, oceanBaseLogin(login))
	if err != nil {
		return nil, err
	}
	// By default a query may last ten seconds, and a transaction may be idle for two minutes.
	const twoDays = " = 172800000000"
	err = c.tryExec(ctx, "SET ob_query_timeout"+twoDays+", ob_trx_timeout"+twoDays+", ob_trx_idle_timeout"+twoDays)
	var mode [][]*string
	if err == nil {
		mode, err = c.Query(ctx, "SHOW VARIABLES LIKE 'ob_compatibility_mode'")
	}
	if len(mode) > 0 && strings.EqualFold(sqlconn.Text(mode[0][1]), "ORACLE") {
		err = engine.Permanent(errors.New("the tenant is in OceanBase's Oracle mode, which Dray does not support"))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// ReadBack is by MySQL's reader, since AnalyticDB has none here.
func (w *replacingWriter) ReadBack(
	ctx context.Context, env *engine.Env, _ string, scope engine.Scope,
) (engine.ReadBack, error) {
	return w.Writer.ReadBack(ctx, env, "mysqlwriter", scope)
}

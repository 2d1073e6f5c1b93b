package main

import (
	"context"
	"log"
	"os/exec"
	"strings"

	"github.com/dray-sync/dray/internal/testserver"
)

// mysqlURLParameters are what DataX's driver needs, and so what real jobs carry.
const mysqlURLParameters = "?useUnicode=true&characterEncoding=UTF-8&useSSL=false&allowPublicKeyRetrieval=true"

type mysqlStore struct {
	databases
	files    *fileStore
	progress *log.Logger
}

func mysqlType(c column) string { return c.mysql }

func (s *mysqlStore) prepareSource(ctx context.Context, t table) error {
	return s.scanSource(ctx, t, func() error { return s.load(ctx, t) })
}

func (s *mysqlStore) load(ctx context.Context, t table) error {
	if _, err := s.files.generate(ctx, t); err != nil {
		return err
	}
	s.progress.Printf("loading %s into MySQL", t.name())
	if err := execute(ctx, s.source, "DROP TABLE IF EXISTS "+loadingTable, createTable(loadingTable, t, mysqlType)); err != nil {
		return err
	}
	for _, path := range s.files.sourceFiles(t) {
		if _, err := runTogether(loadDataCommand(ctx, s.source, loadingTable, path)); err != nil {
			return err
		}
	}
	return execute(ctx, s.source, "ANALYZE TABLE "+loadingTable, flushTable(loadingTable), "RENAME TABLE "+loadingTable+" TO "+t.name())
}

func (s *mysqlStore) reader(t table) plugin { return s.sqlReader("mysqlreader", mysqlURLParameters, t) }

func (s *mysqlStore) createTarget(ctx context.Context, t table) error {
	return execute(ctx, s.target, createTable(targetTable, t, mysqlType), flushTable(targetTable))
}

func (s *mysqlStore) writer(t table) plugin { return s.sqlWriter("mysqlwriter", mysqlURLParameters, t) }

func (s *mysqlStore) targetDigest(ctx context.Context, t table) (digest, error) {
	return digestOutput(dumpCommand(ctx, s.target, targetTable), t, mysqlBatchFormat())
}

func (s *mysqlStore) dropTarget(ctx context.Context) error {
	return execute(ctx, s.target, "DROP TABLE IF EXISTS "+targetTable)
}

// flushTable writes out a table's dirty pages, the nearest thing to a checkpoint.
func flushTable(name string) string { return "FLUSH TABLES " + name + " FOR EXPORT; UNLOCK TABLES" }

func loadDataCommand(ctx context.Context, db *testserver.Database, tableName, path string) *exec.Cmd {
	path = strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(path)
	return db.Client(ctx, "-e", "LOAD DATA LOCAL INFILE '"+path+"' INTO TABLE "+tableName+
		` CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`)
}

func dumpCommand(ctx context.Context, db *testserver.Database, tableName string) *exec.Cmd {
	return db.Client(ctx, "--quick", "--batch", "--skip-column-names", "-e", "SELECT * FROM "+tableName)
}

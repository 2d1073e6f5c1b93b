package main

import (
	"context"
	"log"
	"os"
)

const postgresCSV = `(FORMAT csv, NULL '\N')`

type postgresStore struct {
	databases
	files    *fileStore
	progress *log.Logger
}

func postgresType(c column) string { return c.postgres }

func (s *postgresStore) prepareSource(ctx context.Context, t table) error {
	return s.scanSource(ctx, t, func() error { return s.load(ctx, t) })
}

func (s *postgresStore) load(ctx context.Context, t table) error {
	if _, err := s.files.generate(ctx, t); err != nil {
		return err
	}
	s.progress.Printf("loading %s into PostgreSQL", t.name())
	if err := execute(ctx, s.source, "DROP TABLE IF EXISTS "+loadingTable, createTable(loadingTable, t, postgresType)); err != nil {
		return err
	}
	err := eachFile(s.files.sourceFiles(t), func(file *os.File) error {
		client := s.source.Client(ctx, "-c", "COPY "+loadingTable+" FROM STDIN "+postgresCSV)
		client.Stdin = file
		_, err := runTogether(client)
		return err
	})
	if err != nil {
		return err
	}
	// Without the vacuum, the first to read the table would pay for setting its hint bits.
	return execute(ctx, s.source, "VACUUM (FREEZE, ANALYZE) "+loadingTable+" (id)", "ALTER TABLE "+loadingTable+" RENAME TO "+t.name(), "CHECKPOINT")
}

func (s *postgresStore) reader(t table) plugin { return s.sqlReader("postgresqlreader", "", t) }

func (s *postgresStore) createTarget(ctx context.Context, t table) error {
	return execute(ctx, s.target, createTable(targetTable, t, postgresType), "CHECKPOINT")
}

func (s *postgresStore) writer(t table) plugin { return s.sqlWriter("postgresqlwriter", "", t) }

func (s *postgresStore) targetDigest(ctx context.Context, t table) (digest, error) {
	return digestOutput(s.target.Client(ctx, "-c", "COPY "+targetTable+" TO STDOUT "+postgresCSV), t, csvFormat())
}

func (s *postgresStore) dropTarget(ctx context.Context) error {
	return execute(ctx, s.target, "DROP TABLE IF EXISTS "+targetTable, "CHECKPOINT")
}

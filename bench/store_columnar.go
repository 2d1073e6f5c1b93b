package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dray-sync/dray/internal/testserver"
)

// columnarStore holds local Parquet or ORC files, with snappy. Dray makes the
// sources. DuckDB checks the Parquet targets; it has no ORC, so Dray reads those back.
type columnarStore struct {
	*lab
	format storeName
}

func (s *columnarStore) sourceDir(t table) string {
	return filepath.Join(s.dir, string(s.format), t.name())
}

func (s *columnarStore) at(dir string) object {
	return object{"defaultFS": "file:///", "path": dir, "fileType": s.format, "parquetUtcTimestamp": true}
}

func (s *columnarStore) prepareSource(ctx context.Context, t table) error {
	if err := s.files.prepareSource(ctx, t); err != nil {
		return err
	}
	paths, _ := filepath.Glob(filepath.Join(s.sourceDir(t), "rows*")) // The pattern is valid.
	if len(paths) == 0 {
		_, err := s.runDray(ctx, jobOf(s.files.reader(t), s.writerAt(s.sourceDir(t), t)), "prepare", t)
		return err
	}
	return eachFile(paths, func(file *os.File) error {
		_, err := io.Copy(io.Discard, file)
		return err
	})
}

func (s *columnarStore) reader(t table) plugin {
	keys := s.at(s.sourceDir(t))
	keys["column"] = []string{"*"}
	return plugin{"hdfsreader", keys}
}

func (s *columnarStore) writer(t table) plugin { return s.writerAt(s.files.targetDir(), t) }

func (s *columnarStore) writerAt(dir string, t table) plugin {
	var columns []object
	for _, c := range t.columns() {
		columns = append(columns, object{"name": c.name, "type": c.hive})
	}
	keys := s.at(dir)
	keys["fileName"], keys["writeMode"], keys["compress"], keys["column"] = "rows", "truncate", "snappy", columns
	// DataX demands a delimiter, and by default writes every boolean from MySQL as false.
	keys["fieldDelimiter"], keys["useRawDataTransf"] = ",", false
	return plugin{"hdfswriter", keys}
}

func (s *columnarStore) createTarget(ctx context.Context, t table) error {
	return s.files.createTarget(ctx, t)
}

func (s *columnarStore) dropTarget(ctx context.Context) error { return s.files.dropTarget(ctx) }

func (s *columnarStore) targetDigest(ctx context.Context, t table) (digest, error) {
	text := filepath.Join(s.files.targetDir(), ".text")
	err := os.Mkdir(text, 0o755)
	if s.format == parquet {
		_, duckErr := runDuck(ctx, parquetToCSV(s.files.targetDir(), filepath.Join(text, "rows.csv")))
		err = errors.Join(err, duckErr)
	} else {
		writer := s.files.writer(t)
		writer.Parameter["path"] = text
		_, drayErr := s.runDray(ctx, jobOf(plugin{"hdfsreader", s.at(s.files.targetDir())}, writer), "verify", t)
		err = errors.Join(err, drayErr)
	}
	if err != nil {
		return digest{}, err
	}
	return digestOfText(text, t)
}

func runDuck(ctx context.Context, statement string) (usage, error) {
	home, err := testserver.Installed("duckdb")
	if err != nil {
		return usage{}, err
	}
	return runTogether(exec.CommandContext(ctx, filepath.Join(home, "bin", "duckdb"), "-c", statement))
}

func duckText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func csvToParquet(t table, sources []string, target string) string {
	var files, columns []string
	for _, path := range sources {
		files = append(files, duckText(path))
	}
	for _, c := range t.columns() {
		columns = append(columns, c.name+": "+duckText(c.hive))
	}
	return fmt.Sprintf("COPY (FROM read_csv([%s], auto_detect = false, header = false, nullstr = %s, columns = {%s})) TO %s (COMPRESSION snappy)",
		strings.Join(files, ", "), duckText(nullText), strings.Join(columns, ", "), duckText(target))
}

func parquetToCSV(dir, target string) string {
	return fmt.Sprintf("COPY (FROM %s) TO %s (HEADER false, NULLSTR %s)", duckText(filepath.Join(dir, "*.parquet")), duckText(target), duckText(nullText))
}

package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
)

// sourceParts is how many files a table is cut into: one for each LOAD DATA at once.
const sourceParts = 2

// fileStore holds CSV files. Its sources are also what the databases are loaded from.
type fileStore struct {
	dir      string
	progress *log.Logger
}

func (s *fileStore) sourceFiles(t table) []string {
	var paths []string
	for part := range sourceParts {
		paths = append(paths, filepath.Join(s.dir, fmt.Sprintf("%s.%d.csv", t.name(), part)))
	}
	return paths
}

func (s *fileStore) targetDir() string { return filepath.Join(s.dir, "target") }

// generate writes the table's files unless they exist, and returns their digest.
func (s *fileStore) generate(ctx context.Context, t table) (digest, error) {
	// Written last, so it also tells that the files are whole.
	digestPath := filepath.Join(s.dir, t.name()+".json")
	var kept digest
	if text, err := os.ReadFile(digestPath); err == nil && json.Unmarshal(text, &kept) == nil {
		return kept, nil
	}
	s.progress.Printf("generating %s", t.name())
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return digest{}, err
	}
	sum := newDigester(t)
	for part, path := range s.sourceFiles(t) {
		if err := writeRows(ctx, path, t, t.rows*part/sourceParts+1, t.rows*(part+1)/sourceParts, sum); err != nil {
			return digest{}, err
		}
	}
	text, err := json.Marshal(sum.digest)
	if err != nil {
		return digest{}, err
	}
	return sum.digest, os.WriteFile(digestPath, text, 0o644)
}

func writeRows(ctx context.Context, path string, t table, first, last int, sum *digester) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	rows := csv.NewWriter(file)
	for id := first; id <= last && err == nil && ctx.Err() == nil; id++ {
		row := t.row(id)
		sum.add(row, nullText)
		err = rows.Write(row)
	}
	rows.Flush()
	return errors.Join(ctx.Err(), rows.Error(), file.Close())
}

func (s *fileStore) prepareSource(ctx context.Context, t table) error {
	if _, err := s.generate(ctx, t); err != nil {
		return err
	}
	return eachFile(s.sourceFiles(t), func(file *os.File) error {
		_, err := io.Copy(io.Discard, file)
		return err
	})
}

func (s *fileStore) reader(t table) plugin {
	type field struct {
		Index  int    `json:"index"`
		Type   string `json:"type"`
		Format string `json:"format,omitempty"`
	}
	var fields []field
	for i, c := range t.columns() {
		fields = append(fields, field{i, c.text, c.format})
	}
	return plugin{"txtfilereader", object{
		"path": s.sourceFiles(t), "column": fields, "fieldDelimiter": ",", "nullFormat": nullText,
	}}
}

func (s *fileStore) createTarget(context.Context, table) error {
	return os.MkdirAll(s.targetDir(), 0o755)
}

func (s *fileStore) writer(table) plugin {
	return plugin{"txtfilewriter", object{
		"path": s.targetDir(), "fileName": "rows", "writeMode": "truncate",
		"fileFormat": "csv", "fieldDelimiter": ",", "nullFormat": nullText,
	}}
}

func (s *fileStore) targetDigest(_ context.Context, t table) (digest, error) {
	return digestOfText(s.targetDir(), t)
}

func digestOfText(dir string, t table) (digest, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return digest{}, err
	}
	var paths []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	sum := newDigester(t)
	err = eachFile(paths, func(file *os.File) error {
		if filepath.Ext(file.Name()) == ".tsv" {
			return sum.read(file, mysqlBatchFormat())
		}
		return sum.read(file, csvFormat())
	})
	return sum.digest, err
}

func (s *fileStore) dropTarget(context.Context) error { return os.RemoveAll(s.targetDir()) }

func eachFile(paths []string, read func(*os.File) error) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(read(file), file.Close()); err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
	}
	return nil
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/dray-sync/dray/internal/testserver"
)

const (
	targetTable = "copied"
	// loadingTable takes a source's name only when it is full.
	loadingTable = "loading"
)

// databases are a server's source and target.
type databases struct{ source, target *testserver.Database }

func (d databases) sqlReader(name, urlParameters string, t table) plugin {
	return plugin{name, object{
		"username": d.source.User, "password": d.source.Password, "column": t.columnNames(), "splitPk": "id",
		"connection": []object{{"jdbcUrl": []string{d.source.JDBCURL + urlParameters}, "table": []string{t.name()}}},
	}}
}

func (d databases) sqlWriter(name, urlParameters string, t table) plugin {
	return plugin{name, object{
		"username": d.target.User, "password": d.target.Password, "column": t.columnNames(),
		"connection": []object{{"jdbcUrl": d.target.JDBCURL + urlParameters, "table": []string{targetTable}}},
	}}
}

// scanSource calls load if the source lacks the table, then reads it into the cache.
func (d databases) scanSource(ctx context.Context, t table, load func() error) error {
	var tables int
	query := "SELECT count(*) FROM information_schema.tables WHERE table_name = '" + t.name() + "'"
	if err := d.source.DB.QueryRowContext(ctx, query).Scan(&tables); err != nil {
		return err
	}
	if tables == 0 {
		if err := load(); err != nil {
			return fmt.Errorf("load %s: %w", t.name(), err)
		}
	}
	return execute(ctx, d.source, "SELECT count(quantity) FROM "+t.name())
}

func createTable(name string, t table, sqlType func(column) string) string {
	var definitions []string
	for _, c := range t.columns() {
		definitions = append(definitions, c.name+" "+sqlType(c))
	}
	return "CREATE TABLE " + name + " (" + strings.Join(definitions, ", ") + ")"
}

func execute(ctx context.Context, db *testserver.Database, stmts ...string) error {
	for _, stmt := range stmts {
		if _, err := db.DB.ExecContext(ctx, stmt); err != nil {
			return fmt.Errorf("%.200s: %w", stmt, err)
		}
	}
	return nil
}

// digestOutput digests the rows that a database's client prints.
func digestOutput(client *exec.Cmd, t table, format textFormat) (digest, error) {
	var complaints bytes.Buffer
	client.Stderr = &complaints
	output, err := client.StdoutPipe()
	if err != nil {
		return digest{}, err
	}
	if err := client.Start(); err != nil {
		return digest{}, err
	}
	sum := newDigester(t)
	err = sum.read(output, format)
	_ = output.Close() // frees a client that still has rows to print
	if err := errors.Join(err, client.Wait()); err != nil {
		return digest{}, fmt.Errorf("%s: %w\n%s", client.Path, err, &complaints)
	}
	return sum.digest, nil
}

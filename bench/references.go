package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// reference is what Dray is held against: the best that a user could do without it.
type reference struct {
	name string
	// from is the store it reads, which may differ from the case's.
	from storeName
	// move fills the case's target. It is nil where the reference is DataX, which runs anyway.
	move func(ctx context.Context, l *lab, t table) (usage, error)
}

func tunedDataX() reference { return reference{name: "DataX, tuned"} }

func copyPipe() reference {
	return reference{"psql binary COPY pipe", postgres, func(ctx context.Context, l *lab, t table) (usage, error) {
		out := l.postgres.source.Client(ctx, "-c", "COPY "+t.name()+" TO STDOUT (FORMAT binary)")
		in := l.postgres.target.Client(ctx, "-c", "COPY "+targetTable+" FROM STDIN (FORMAT binary)")
		return runPipe(out, in)
	}}
}

func loadData() reference {
	return reference{"two LOAD DATA at once", csvFiles, func(ctx context.Context, l *lab, t table) (usage, error) {
		var loads []*exec.Cmd
		for _, path := range l.files.sourceFiles(t) {
			loads = append(loads, loadDataCommand(ctx, l.mysql.target, targetTable, path))
		}
		return runTogether(loads...)
	}}
}

func copyToFile() reference {
	return reference{"psql COPY", postgres, func(ctx context.Context, l *lab, t table) (usage, error) {
		return runIntoTarget(l, "rows.csv", l.postgres.source.Client(ctx, "-c", "COPY "+t.name()+" TO STDOUT "+postgresCSV))
	}}
}

func quickDump() reference {
	return reference{"mysql --quick", mysql, func(ctx context.Context, l *lab, t table) (usage, error) {
		return runIntoTarget(l, "rows.tsv", dumpCommand(ctx, l.mysql.source, t.name()))
	}}
}

func runIntoTarget(l *lab, fileName string, cmd *exec.Cmd) (usage, error) {
	file, err := os.Create(filepath.Join(l.files.targetDir(), fileName))
	if err != nil {
		return usage{}, err
	}
	cmd.Stdout = file
	used, err := runTogether(cmd)
	return used, errors.Join(err, file.Close())
}

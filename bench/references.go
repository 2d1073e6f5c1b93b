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
	// move fills the target. It is nil where the reference is DataX, which runs anyway.
	move func(ctx context.Context, l *lab, t table) (usage, error)
	// to is the store it writes, if that is not the case's.
	to storeName
}

func tunedDataX() reference { return reference{name: "DataX, tuned"} }

func copyPipe() reference {
	return reference{name: "psql binary COPY pipe", from: postgres, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		out := l.postgres.source.Client(ctx, "-c", "COPY "+t.name()+" TO STDOUT (FORMAT binary)")
		in := l.postgres.target.Client(ctx, "-c", "COPY "+targetTable+" FROM STDIN (FORMAT binary)")
		return runPipe(out, in)
	}}
}

func loadData() reference {
	return reference{name: "two LOAD DATA at once", from: csvFiles, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		var loads []*exec.Cmd
		for _, path := range l.files.sourceFiles(t) {
			loads = append(loads, loadDataCommand(ctx, l.mysql.target, targetTable, path))
		}
		return runTogether(loads...)
	}}
}

func copyToFile() reference {
	return reference{name: "psql COPY", from: postgres, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return runIntoTarget(l, "rows.csv", l.postgres.source.Client(ctx, "-c", "COPY "+t.name()+" TO STDOUT "+postgresCSV))
	}}
}

func quickDump() reference {
	return reference{name: "mysql --quick", from: mysql, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return runIntoTarget(l, "rows.tsv", dumpCommand(ctx, l.mysql.source, t.name()))
	}}
}

func duckToParquet() reference {
	return reference{name: "DuckDB", from: csvFiles, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return runDuck(ctx, csvToParquet(t, l.files.sourceFiles(t), filepath.Join(l.files.targetDir(), "rows.parquet")))
	}}
}

func duckToCSV() reference {
	return reference{name: "DuckDB", from: parquet, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return runDuck(ctx, parquetToCSV((&columnarStore{l, parquet}).sourceDir(t), filepath.Join(l.files.targetDir(), "rows.csv")))
	}}
}

func drayOn(r route) reference {
	return reference{name: "Dray, " + r.String(), from: r.from, to: r.to, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return l.runDray(ctx, jobFile(l, r, t), r.String(), t)
	}}
}

func hadoopCopy() reference {
	return reference{name: "hadoop fs -cp", from: hdfs, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return runTogether(l.hdfs.cluster.Shell(ctx, "-cp", "/"+t.name()+"/*", hdfsTarget))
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

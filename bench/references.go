package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
		return runPipes(out, in)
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

// loadPipes reads half of the keys in each of two pipes.
func loadPipes(from storeName) reference {
	return reference{name: "two pipes into LOAD DATA", from: from, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		var cmds []*exec.Cmd
		for _, side := range []string{"<=", ">"} {
			half := fmt.Sprintf("%s WHERE id %s %d", t.name(), side, t.rows/2)
			dump := dumpCommand(ctx, l.mysql.source, half)
			if from == postgres {
				dump = l.postgres.source.Client(ctx, "-c", "COPY (SELECT "+strings.Join(t.columnNames(), ", ")+"::int FROM "+half+") TO STDOUT")
			}
			// With a quote character set, the word NULL is NULL too.
			cmds = append(cmds, dump, l.mysql.target.Client(ctx, "-e", "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE "+targetTable+` CHARACTER SET utf8mb4 FIELDS ENCLOSED BY '"'`))
		}
		return runPipes(cmds...)
	}}
}

func copyFiles() reference {
	return reference{name: "two COPY at once", from: csvFiles, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		var loads []*exec.Cmd
		for _, path := range l.files.sourceFiles(t) {
			loads = append(loads, l.postgres.target.Client(ctx, "-c", `\copy `+targetTable+" FROM "+duckText(path)+" "+postgresCSV))
		}
		return runTogether(loads...)
	}}
}

func copyToFile() reference {
	return reference{name: "psql COPY", from: postgres, to: csvFiles, move: func(ctx context.Context, l *lab, t table) (usage, error) {
		return runIntoTarget(l, "rows.csv", l.postgres.source.Client(ctx, "-c", "COPY "+t.name()+" TO STDOUT "+postgresCSV))
	}}
}

func quickDump() reference {
	return reference{name: "mysql --quick", from: mysql, to: csvFiles, move: func(ctx context.Context, l *lab, t table) (usage, error) {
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

// fixedChannels runs the same job with no trials of fewer channels.
func fixedChannels(r route) reference {
	return reference{name: "Dray, with speed.fixed", from: r.from,
		move: func(ctx context.Context, l *lab, t table) (usage, error) {
			speed := object{"channel": channels, "fixed": true}
			return l.runDray(ctx, jobAt(speed, l.store(r.from).reader(t), l.store(r.to).writer(t)), "fixed", t)
		}}
}

// otherBuild runs the same job on another build of Dray.
func otherBuild(binary string, r route) reference {
	return reference{name: "the other build", from: r.from,
		move: func(ctx context.Context, l *lab, t table) (usage, error) {
			return l.runBuild(ctx, binary, jobFile(l, r, t), r.String(), t)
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

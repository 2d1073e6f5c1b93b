package main

import (
	"context"
	"errors"
	"os"

	"github.com/dray-sync/dray/internal/testserver/hadoop"
)

const hdfsTarget = "/target"

// hdfsStore holds the CSV files on Hadoop 3, with one DataNode and the usual block size.
type hdfsStore struct {
	files *fileStore
	// cluster is started when it is first needed.
	cluster *hadoop.Cluster
}

func (s *hdfsStore) fs(args ...string) error {
	_, err := s.cluster.Do(append([]string{"fs"}, args...)...)
	return err
}

func (s *hdfsStore) prepareSource(ctx context.Context, t table) (err error) {
	if s.cluster == nil {
		s.cluster, err = hadoop.StartCluster(hadoop.Options{Version: 3, Properties: map[string]string{"dfs.blocksize": "128m"}, JVM: []string{"-Xmx2g"}})
	}
	if err = errors.Join(err, s.files.prepareSource(ctx, t)); err != nil {
		return err
	}
	dir := "/" + t.name()
	return errors.Join(s.fs("-mkdir", "-p", dir), s.fs(append(append([]string{"-put", "-f"}, s.files.sourceFiles(t)...), dir)...))
}

func (s *hdfsStore) at(dir string) object {
	return object{"hadoopConfigPath": s.cluster.ConfigDir, "path": dir, "fileType": "csv"}
}

func (s *hdfsStore) reader(t table) plugin { return plugin{"hdfsreader", s.at("/" + t.name())} }

func (s *hdfsStore) writer(table) plugin {
	keys := s.at(hdfsTarget)
	keys["fileName"], keys["writeMode"] = "rows", "overwrite"
	return plugin{"hdfswriter", keys}
}

func (s *hdfsStore) createTarget(context.Context, table) error { return s.fs("-mkdir", hdfsTarget) }

func (s *hdfsStore) dropTarget(ctx context.Context) error {
	return errors.Join(s.fs("-rm", "-r", "-f", hdfsTarget), s.files.dropTarget(ctx))
}

func (s *hdfsStore) targetDigest(_ context.Context, t table) (digest, error) {
	if err := errors.Join(os.MkdirAll(s.files.targetDir(), 0o755), s.fs("-get", hdfsTarget+"/*", s.files.targetDir())); err != nil {
		return digest{}, err
	}
	return digestOfText(s.files.targetDir(), t)
}

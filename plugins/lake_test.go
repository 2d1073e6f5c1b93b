package plugins_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/internal/testserver/hadoop"
)

// lake is an empty folder on some storage.
type lake struct {
	t   *testing.T
	dir string
	// keys say how to reach it, and config has its hadoopConfig.
	keys   string
	config map[string]string
	// list and get use the storage's own tools. list gives the paths below dir, folders with a slash at the end.
	list    func() []string
	get     func(path string) string
	cluster *hadoop.Cluster
}

func (l lake) with(keys string) lake {
	l.keys += ", " + keys
	return l
}

func (l lake) configured(name, value string) lake {
	l.config = maps.Clone(l.config)
	l.config[name] = value
	return l
}

func (l lake) plugin(side, below, fileType string, more []string) string {
	config, _ := json.Marshal(l.config)
	return fmt.Sprintf(`{name: "hdfs%s", parameter: {%s, hadoopConfig: %s, path: %q, fileType: %q, %s}}`,
		side, l.keys, config, l.dir+below, fileType, strings.Join(more, ", "))
}

func (l lake) reader(below, fileType string, more ...string) string {
	return l.plugin("reader", below, fileType, more)
}

func (l lake) writer(below, fileType string, more ...string) string {
	return l.plugin("writer", below, fileType, append([]string{`fileName: "t", writeMode: "append", createPath: true`}, more...))
}

func (l lake) files() []string {
	return slices.DeleteFunc(l.list(), func(path string) bool { return strings.HasSuffix(path, "/") })
}

// folders has the folder of each file.
func (l lake) folders() (folders []string) {
	for _, path := range l.files() {
		folders = append(folders, filepath.Dir(path))
	}
	return folders
}

func (l lake) contents() (all string) {
	for _, path := range l.files() {
		all += l.get(path)
	}
	return all
}

func (l lake) do(words ...string) string {
	l.t.Helper()
	output, err := l.cluster.Do(words...)
	must(l.t, err)
	return output
}

func localLake(t *testing.T) lake {
	l := lake{t: t, dir: t.TempDir(), keys: `defaultFS: "file:///"`, config: map[string]string{}}
	l.get = func(path string) string {
		content, err := os.ReadFile(filepath.Join(l.dir, path))
		must(t, err)
		return string(content)
	}
	l.list = func() (paths []string) {
		must(t, fs.WalkDir(os.DirFS(l.dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && path != "." {
				paths = append(paths, path+map[bool]string{true: "/"}[entry.IsDir()])
			}
			return err
		}))
		return paths
	}
	return l
}

func onCluster(t *testing.T, c *hadoop.Cluster, keys string) lake {
	l := lake{t: t, dir: "/" + rand.Text(), keys: keys, config: c.Client, cluster: c}
	l.do("fs", "-mkdir", l.dir)
	l.do("fs", "-chmod", "777", l.dir)
	l.get = func(path string) string { return l.do("fs", "-cat", l.dir+"/"+path) }
	l.list = func() (paths []string) {
		for line := range strings.Lines(l.do("fs", "-ls", "-R", l.dir)) {
			_, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), l.dir+"/")
			paths = append(paths, path+map[bool]string{true: "/"}[line[0] == 'd'])
		}
		return paths
	}
	return l
}

func hadoop2Cluster(t *testing.T) *hadoop.Cluster {
	return testserver.Shared(t, servers, "hadoop2", func() (*hadoop.Cluster, error) { return hadoop.StartCluster(hadoop.Options{Version: 2}) })
}

func hadoop2(t *testing.T) lake {
	return onCluster(t, hadoop2Cluster(t), `defaultFS: "hdfs://hadoop2", hdfsUsername: "etl"`)
}

func kdc(t *testing.T) *hadoop.KDC { return testserver.Shared(t, servers, "kdc", hadoop.StartKDC) }

// login makes a user, and returns the job keys for it.
func login(t *testing.T, name string, life, renewable time.Duration) string {
	keytab, err := kdc(t).AddUser(name, life, renewable)
	must(t, err)
	return fmt.Sprintf(`haveKerberos: true, kerberosConfFilePath: %q, kerberosKeytabFilePath: %q, kerberosPrincipal: "%s@%s"`,
		kdc(t).Config, keytab, name, hadoop.Realm)
}

func hadoop3(t *testing.T) lake {
	k := kdc(t)
	c := testserver.Shared(t, servers, "hadoop3", func() (*hadoop.Cluster, error) {
		return hadoop.StartCluster(hadoop.Options{Version: 3, KDC: k, DataNodes: 3})
	})
	return onCluster(t, c, fmt.Sprintf(`defaultFS: "hdfs://hadoop3", caFile: %q, %s`, c.CAFile, login(t, "u"+rand.Text(), time.Hour, time.Hour)))
}

func (l lake) by(scheme string) lake {
	return l.with(fmt.Sprintf(`defaultFS: "%s://%s"`, scheme, l.cluster.Name))
}

func bucket(t *testing.T) lake {
	s := testserver.Shared(t, servers, "s3", testserver.StartS3)
	l := lake{t: t, dir: "/" + rand.Text(), keys: fmt.Sprintf(`defaultFS: "s3a://%s"`, s.Bucket), config: map[string]string{
		"fs.s3a.endpoint": "http://" + s.Endpoint, "fs.s3a.path.style.access": "true", "fs.s3a.access.key": s.AccessKey, "fs.s3a.secret.key": s.SecretKey,
	}}
	prefix := l.dir[1:] + "/"
	l.get = func(path string) string {
		target := filepath.Join(t.TempDir(), "object")
		must(t, s.Client.FGetObject(t.Context(), s.Bucket, prefix+path, target, minio.GetObjectOptions{}))
		return contents(t, target)
	}
	l.list = func() (paths []string) {
		for object := range s.Client.ListObjectsIter(t.Context(), s.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
			must(t, object.Err)
			paths = append(paths, strings.TrimPrefix(object.Key, prefix))
		}
		for upload := range s.Client.ListIncompleteUploads(t.Context(), s.Bucket, prefix, true) {
			must(t, upload.Err)
			paths = append(paths, ".upload of "+upload.Key+"/")
		}
		return paths
	}
	return l
}

func eachLake(t *testing.T, test func(t *testing.T, newLake func(*testing.T) lake)) {
	for _, c := range []struct {
		name string
		make func(*testing.T) lake
	}{
		{"local", localLake}, {"s3", bucket}, {"hadoop2", hadoop2}, {"hadoop3", hadoop3},
		{"webhdfs", func(t *testing.T) lake { return hadoop2(t).by("webhdfs") }},
		{"swebhdfs", func(t *testing.T) lake { return hadoop3(t).by("swebhdfs") }},
	} {
		t.Run(c.name, func(t *testing.T) { test(t, c.make) })
	}
}

func hive(t *testing.T) *hadoop.Hive {
	return testserver.Shared(t, servers, "hive", func() (*hadoop.Hive, error) { return hadoop.StartHive(hadoop.HiveOptions{}) })
}

func hiveQuery(t *testing.T, statements ...string) [][]string {
	t.Helper()
	rows, err := hive(t).Query(t.Context(), statements...)
	must(t, err)
	return rows
}

// duck returns what DuckDB prints for a query.
func duck(t *testing.T, query string) string {
	t.Helper()
	home, err := testserver.Installed("duckdb")
	servers.Require(t, err)
	output, err := exec.Command(filepath.Join(home, "bin", "duckdb"), "-list", "-noheader", "-nullvalue", null, "-c", query).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", query, err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%.2000s\nwant\n%.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

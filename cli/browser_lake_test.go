//go:build unix

package cli_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/dray-sync/dray/internal/testserver"
)

// fillLakeJob builds a job that writes three rows with hdfswriter, in a folder for each day.
func (b browser) fillLakeJob(defaultFS, folder, fileType string) {
	b.Helper()
	b.write("in.csv", "1,青山,mon\n2,b,mon\n3,c,tue\n")
	b.openEditor()
	b.paste("reader.name", "txtfilereader", "reader.parameter.path[0]", "in.csv", "writer.name", "hdfswriter", "defaultFS", defaultFS,
		"writer.parameter.path", folder, "fileName", "t", "fileType", fileType, "writeMode", "overwrite", "partitionBy[0]", "p_day")
	b.holds(`document.querySelector('[data-key$="reader.parameter.fileFormat"]').checkVisibility()`)
	for i, column := range [][2]string{{"id", "bigint"}, {"name", "string"}, {"p_day", "string"}} {
		b.holds(`document.querySelector('[data-key$="writer.parameter.column"] > button').click() ?? true`)
		b.paste(fmt.Sprintf("column[%d].name", i), column[0], fmt.Sprintf("column[%d].type", i), column[1])
	}
}

func TestAJobForS3IsBuiltInTheForm(t *testing.T) {
	t.Parallel()
	s3, err := testserver.StartS3()
	servers.Require(t, err)
	t.Cleanup(s3.Stop)
	b := newSite(t, "--channels", "2").browse()
	b.fillLakeJob("s3a://"+s3.Bucket, "/orders", "csv")
	b.paste("hadoopConfig", fmt.Sprintf(`{"fs.s3a.endpoint": "http://%s", "fs.s3a.path.style.access": true,
		"fs.s3a.access.key": %q, "fs.s3a.secret.key": %q}`, s3.Endpoint, s3.AccessKey, s3.SecretKey))
	b.hides(s3.SecretKey)
	b.shoot("editor-s3")
	b.act("Run")
	b.runSucceeds()

	var got []string
	for listed := range s3.Client.ListObjectsIter(t.Context(), s3.Bucket, minio.ListObjectsOptions{Prefix: "orders/p_day=", Recursive: true}) {
		object, err := s3.Client.GetObject(t.Context(), s3.Bucket, listed.Key, minio.GetObjectOptions{})
		b.check(err)
		rows, err := io.ReadAll(object)
		b.check(err)
		got = append(got, strings.Split(listed.Key, "/")[1]+" "+string(rows))
	}
	if want := []string{"p_day=mon 1,青山\n2,b\n", "p_day=tue 3,c\n"}; !slices.Equal(got, want) {
		t.Errorf("the bucket has %q", got)
	}
}

func TestAJobForHDFSAndHiveIsBuiltInTheForm(t *testing.T) {
	t.Parallel()
	w, folder := plainWarehouse(t), "/"+rand.Text()
	table := w.create("id bigint, name string", "PARTITIONED BY (p_day string) STORED AS PARQUET", "hdfs://"+w.cluster.Name+folder)
	b := newSite(t, "--channels", "2").browse()
	b.fillLakeJob("hdfs://"+w.cluster.Name, folder, "parquet")
	b.press("Add Hooks")
	b.paste("hadoopConfigPath", w.cluster.ConfigDir, "hadoopConfig", `{"dfs.replication": 1}`,
		"hooks[0].type", "hive", "hooks[0].jdbcUrl", w.url, "hooks[0].password", "secret", "hooks[0].table", table)
	b.act("Run")
	b.runSucceeds()

	w.want("SELECT * FROM "+table, "1|青山|mon", "2|b|mon", "3|c|tue")
	listed, err := w.cluster.Shell(t.Context(), "-ls", "-R", folder).Output()
	b.check(err)
	wantText(t, string(listed), folder+"/p_day=mon/t", folder+"/p_day=tue/t")
}

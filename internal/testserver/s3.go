package testserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is a SeaweedFS server with one bucket.
type S3 struct {
	*Daemon
	Endpoint, Bucket, AccessKey, SecretKey string
	Client                                 *minio.Client
}

// StartS3 returns once the bucket takes objects.
func StartS3() (*S3, error) {
	home, err := Installed("seaweedfs")
	if err != nil {
		return nil, err
	}
	s := &S3{Daemon: NewDaemon(), Bucket: "lake", AccessKey: "dray", SecretKey: rand.Text()}
	identities := s.Write("s3.json", fmt.Sprintf(
		`{"identities": [{"name": "dray", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`,
		s.AccessKey, s.SecretKey))
	port := s.Port()
	args := []string{
		filepath.Join(home, "bin", "weed"), "server", "-dir=" + s.Dir, "-ip=" + loopback, "-ip.bind=" + loopback, "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-s3", "-s3.config=" + identities, "-s3.port=" + port, "-s3.port.iceberg=0",
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+s.Port())
	}
	s.Endpoint = loopback + ":" + port
	s.Client, err = minio.New(s.Endpoint, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, "")})
	s.Check(err)
	if err := s.Start(args, nil, port); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := s.Client.MakeBucket(ctx, s.Bucket, minio.MakeBucketOptions{}); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Package filesystem turns a job's keys into the storage that they name: HDFS, S3 or local disks.
package filesystem

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/hadoop"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// Keys say where one side's files are, and as whom to reach them.
type Keys struct {
	DefaultFS string `json:"defaultFS" opts:"blank,resolved" example:"\"hdfs://namenode:8020\"" help:"hdfs://, webhdfs:// or swebhdfs:// with an address or a name service; s3a://bucket; or file:///. The default is fs.defaultFS."`
	Reach

	// Fork says that the job uses the dtsw names, for which the configuration outranks defaultFS.
	Fork bool `json:"-"`

	mu      sync.Mutex
	address *url.URL
	kind    storageKind
	open    opener
}

// Check holds the keys against each other, for a job whose paths do not name their file system.
func (f *Keys) Check() error {
	switch {
	case f.DefaultFS == "" && f.HadoopConfigPath == "" && f.HadoopConfig["fs.defaultFS"] == "":
		return engine.BadKey("defaultFS", "is required, unless hadoopConfig or hadoopConfigPath has fs.defaultFS")
	case f.HaveKerberos && f.KerberosKeytabFilePath != "" && f.KerberosPrincipal == "":
		return engine.BadKey("kerberosPrincipal", "is required with kerberosKeytabFilePath")
	}
	return nil
}

// Connect reads the configuration once, on the machine that first needs it.
func (f *Keys) Connect(ctx context.Context, env *engine.Env) (storage.Store, error) {
	if err := f.configureOnce(env); err != nil {
		return nil, err
	}
	return f.open(ctx)
}

func (f *Keys) configureOnce(env *engine.Env) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open != nil {
		return nil
	}
	return f.configure(env)
}

func (f *Keys) configure(env *engine.Env) error {
	config, err := f.Config(env)
	if err != nil {
		return err
	}
	name, configured := f.DefaultFS, cmp.Or(config.Get("fs.defaultFS"), config.Get("fs.default.name"))
	if name == "" || f.Fork && configured != "" {
		name = configured
	}
	if f.address, err = url.Parse(withScheme(name)); err != nil || f.address.User != nil {
		return engine.BadKey("defaultFS", "is not an address such as hdfs://namenode:8020, without a user or password")
	}
	trust, err := env.Trust(f.CAFile)
	if err != nil {
		return err
	}
	kind, known := storages()[f.address.Scheme]
	switch {
	case f.address.Scheme == "viewfs":
		return engine.BadKey("defaultFS", "Dray does not read ViewFS's mount table: name the hdfs:// cluster that holds the path, and the path there")
	case !known || f.address.Host == "" && !kind.local:
		return engine.BadKey("defaultFS", "%q is not valid: use %s", name, storageForms())
	}
	f.kind = kind
	f.open, err = kind.configure(f, env, config, trust)
	return err
}

var bareAddress = lazy.Regexp(`^[\w.-]+:\d+$`)

// withScheme takes Hadoop's old names for a file system.
func withScheme(name string) string {
	name = strings.TrimSpace(name)
	switch {
	case name == "local":
		return "file:///"
	case bareAddress().MatchString(name):
		return "hdfs://" + name
	}
	return name
}

// Resolve cleans a path of the job, once the file system is connected.
func (f *Keys) Resolve(env *engine.Env, key, given string) (string, error) {
	given = strings.TrimSpace(given)
	if scheme, rest, isURL := strings.Cut(given, "://"); isURL && !strings.Contains(scheme, "/") {
		host, below, _ := strings.Cut(rest, "/")
		if scheme != f.address.Scheme || host != "" && host != f.address.Host {
			return "", engine.BadKey(key, "is on another file system than defaultFS: set that to %s://%s", scheme, host)
		}
		given = "/" + below
	}
	switch {
	case f.kind.local:
		return filepath.ToSlash(env.Abs(given)), nil
	case !path.IsAbs(given):
		return "", engine.BadKey(key, "%q must start with /", given)
	}
	return path.Clean(given), nil
}

// Size reads a number of bytes from the job's own properties. Those of a cluster's
// files are meant for its own jobs, which have more memory.
func (f *Keys) Size(property string) (int64, error) {
	n, err := hadoop.Config(f.HadoopConfig).Number(property, 0)
	if err != nil {
		return 0, &engine.KeyError{Key: "hadoopConfig", Err: err}
	}
	return n, nil
}

// Local reports whether the connected file system is the local disks.
func (f *Keys) Local() bool { return f.kind.local }

// Flat reports whether the connected file system has no folders that must be created.
func (f *Keys) Flat() bool { return f.kind.flat }

// At gives the same configuration and identity for the file system of a location that a catalog has named, such as
// hdfs://edge/warehouse/orders or file:/lake, and the path there. A bare path is on the keys' own file system.
func (f *Keys) At(location string) (keys *Keys, path string) {
	keys = &Keys{Reach: f.Reach}
	parts := locationParts().FindStringSubmatch(location)
	if parts == nil {
		keys.DefaultFS = cmp.Or(f.DefaultFS, "file:///")
		return keys, location
	}
	scheme, host, path := parts[1], parts[2], cmp.Or(parts[3], "/")
	switch {
	case scheme == "file":
		keys.DefaultFS = "file:///"
	case host == "":
		keys.DefaultFS = f.DefaultFS
	default:
		keys.DefaultFS = scheme + "://" + host
	}
	return keys, path
}

// Hadoop's locations are not escaped as URLs are, so url.Parse would bend them.
var locationParts = lazy.Regexp(`^(?s)([a-z][a-z0-9]+):(?://([^/]*))?(/.*)?$`)

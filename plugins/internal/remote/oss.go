package remote

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/lacking"
	"github.com/dray-sync/dray/plugins/internal/s3"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// bucket has the keys that lead to a bucket of OSS, which is reached through its S3 interface.
type bucket struct {
	Endpoint      string `json:"endpoint" opts:"required,resolved" example:"\"https://oss-cn-hangzhou.aliyuncs.com\"" help:"The address of the region, without the bucket. Without a scheme it is https."`
	AccessID      string `json:"accessId" opts:"required,resolved" example:"\"${OSS_ID}\"" help:"The AccessKey ID."`
	AccessKey     string `json:"accessKey" opts:"required,secret,resolved" example:"\"${OSS_SECRET}\"" help:"The AccessKey secret."`
	SecurityToken string `json:"securityToken" opts:"secret,blank" help:"The token, if the keys are temporary ones of STS."`
	Bucket        string `json:"bucket" opts:"required,resolved" example:"\"lake\"" help:"The bucket, which must exist."`
	Region        string `json:"region" opts:"blank" help:"The region to sign requests for. By default the server is asked."`
	Cname         string `json:"cname" opts:"blank" help:"If set, requests go to bucket.endpoint although the endpoint is not under aliyuncs.com, as in a private cloud."`
	CAFile        string `json:"caFile" opts:"blank,resolved" help:"Certificates, as PEM or JKS, to trust in place of the system's."`
	ProxyHost     string `json:"proxyHost" opts:"blank" help:"Refused: set HTTPS_PROXY or HTTP_PROXY for the process."`

	encrypts bool
}

func (b *bucket) validate() error {
	switch {
	case b.ProxyHost != "":
		return engine.BadKey("proxyHost", "is not followed: remove the proxy keys, and set HTTPS_PROXY or HTTP_PROXY")
	case strings.Contains(b.Endpoint, "@"):
		return engine.BadKey("endpoint", "must have no user or password: give them as accessId and accessKey")
	case strings.ContainsAny(b.Bucket, "/: "):
		return engine.BadKey("bucket", "%q is not the plain name of a bucket: put the folder in object", b.Bucket)
	}
	return nil
}

func (b *bucket) connect(ctx context.Context, env *engine.Env) (storage.Store, error) {
	trust, err := env.Trust(b.CAFile)
	if err != nil {
		return nil, err
	}
	properties := map[string]string{
		"fs.s3a.endpoint": strings.TrimSpace(b.Endpoint), "fs.s3a.endpoint.region": b.Region,
		"fs.s3a.access.key": b.AccessID, "fs.s3a.secret.key": b.AccessKey, "fs.s3a.session.token": b.SecurityToken,
		"fs.s3a.aws.credentials.provider": "SimpleAWSCredentialsProvider",
	}
	if b.encrypts {
		properties["fs.s3a.encryption.algorithm"] = "AES256"
	}
	opened, err := s3.NewBucket(env, "oss", b.Bucket, trust, func(name string) string { return properties[name] })
	if err != nil {
		return nil, err
	}
	opened.Keys = s3.Keys{Bucket: "bucket", Login: "accessId and accessKey", Endpoint: "endpoint"}
	opened.InHostName = b.Cname != ""
	return opened.Connect(ctx)
}

type ossReader struct {
	bucket
	Object            []string `json:"object" opts:"single,resolved" example:"[\"in/*.csv\"]" help:"Objects or folders. * stands for any text, / included, and ? for one character or none."`
	Path              []string `json:"path" opts:"single,blank,resolved" help:"Another name for object, which DataX has for parquet and orc."`
	SuccessOnNoObject bool     `json:"successOnNoObject" default:"false" help:"Takes a name with no objects for no rows, rather than for a mistake."`
	BalanceThreshold  float64  `json:"balanceThreshold" help:"Ignored: Dray sizes the tasks itself."`
	reading
}

func (r *ossReader) Validate() error {
	o := origin{
		connect: r.connect, find: findByExpression,
		paths: &r.Object, pathKey: "object", mayBeEmpty: r.SuccessOnNoObject, emptyKey: "successOnNoObject",
	}
	if len(r.Path) > 0 && (len(r.Object) == 0 || !r.isText()) {
		o.paths, o.pathKey = &r.Path, "path"
	}
	if len(*o.paths) == 0 {
		return engine.BadKey("object", "is required")
	}
	for i, name := range *o.paths {
		if strings.TrimSpace(name) == "" {
			return engine.BadKey(o.pathKey, "has an empty name: write * to read the whole bucket")
		}
		(*o.paths)[i] = strings.TrimPrefix(name, "oss://"+r.Bucket+"/")
	}
	return cmp.Or(r.validate(), r.from(o))
}

type ossWriter struct {
	bucket
	Object            string `json:"object" opts:"blank,resolved" example:"\"out/rows\"" help:"Objects are named object__<uuid>."`
	Path              string `json:"path" opts:"blank,resolved" help:"For parquet and orc: the folder, in place of that in object."`
	FileName          string `json:"fileName" opts:"blank,resolved" help:"For parquet and orc: the name, in place of that in object."`
	Encrypt           bool   `json:"encrypt" default:"false" help:"Has the server encrypt the objects, with AES256."`
	GenerateEmptyFile bool   `json:"generateEmptyFile" default:"true" help:"For text: whether a task with no rows writes an object."`
	WriteSingleObject bool   `json:"writeSingleObject" default:"false" help:"Another name for singleFile."`
	writing

	BlockSizeInMB int      `json:"blockSizeInMB" opts:"blank" help:"Ignored: parts start at 8 MiB, and grow with the object."`
	MaxFileSize   int64    `json:"maxFileSize" opts:"blank" help:"Refused: a task's object is not divided."`
	Partition     []string `json:"partition" opts:"blank" help:"Refused: hdfswriter has partitionBy."`
	SyncMode      string   `json:"syncMode" opts:"blank" help:"Refused if copy: objects do not keep the names of the source's files."`
	lacking.Refresh
}

func (w *ossWriter) Validate() error {
	dir, name := path.Split(strings.TrimSpace(w.Object))
	if w.Object == "" || w.FileFormat == "parquet" || w.FileFormat == "orc" {
		dir = cmp.Or(strings.TrimPrefix(w.Path, "oss://"+w.Bucket+"/"), dir)
		name = cmp.Or(w.FileName, name)
	}
	if w.Object == "" && (w.Path == "" || w.FileName == "") {
		return engine.BadKey("object", "is required")
	}
	// DataX takes an object that ends in a slash, and names the files __<uuid>.
	if name != "" && files.CheckName(name) != nil {
		return engine.BadKey("object", "%q cannot start the name of an object: choose another", name)
	}
	w.Extension = strings.TrimSpace(w.Extension)
	if w.Extension != "" {
		w.Extension = "." + strings.TrimPrefix(w.Extension, ".")
	}
	w.encrypts = w.Encrypt
	err := cmp.Or(w.validate(), w.checkFollowed(), checkPlain("object", dir+name), w.into(w.connect, rooted(dir), name))
	w.KeepEmpty = w.KeepEmpty && w.GenerateEmptyFile
	switch {
	case err != nil:
		return err
	case name == "" && (w.SingleFile || w.WriteSingleObject):
		return engine.BadKey("object", "must end in a name with writeSingleObject or singleFile")
	case w.WriteSingleObject:
		return w.WriteOneFile("writeSingleObject")
	}
	return nil
}

func (w *ossWriter) checkFollowed() error {
	switch {
	case w.MaxFileSize != 0:
		return engine.BadKey("maxFileSize", "is not followed: remove it, and use more channels for smaller objects")
	case len(w.Partition) > 0:
		return engine.BadKey("partition", "is not followed: use hdfswriter with partitionBy, and s3a:// for the bucket")
	case strings.EqualFold(w.SyncMode, "copy"):
		return engine.BadKey("syncMode", "copy is not followed: remove it, and the rows go to object__<uuid>")
	}
	return nil
}

func (w *ossWriter) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	back, err := w.readBack("ossreader", inherit.KeysOf[bucket](), scope)
	if err != nil {
		return back, err
	}
	back.Parameter["object"] = path.Join(w.dir, regexp.QuoteMeta(w.Prefix)+afterName(scope.Run))
	if w.IsOneFile() {
		back.Parameter["object"] = path.Join(w.dir, w.Prefix)
	}
	back.Parameter["successOnNoObject"] = true
	return back, nil
}

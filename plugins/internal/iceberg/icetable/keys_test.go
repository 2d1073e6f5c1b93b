package icetable

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestBadKeysAreRefusedWithoutTheirSecrets(t *testing.T) {
	sigV4 := map[string]string{"rest.sigv4-enabled": "true"}
	for mend, keys := range map[string]Keys{
		"is required":          {Table: "a.b"},
		"as in shop.orders":    {Catalog: "http://c", Table: "orders"},
		"is not an address":    {Catalog: "u:s3cret@c:8181", Table: "a.b"},
		"without a login":      {Catalog: "https://u:s3cret@c", Table: "a.b"},
		"with commas between":  {Catalog: "thrift://u:s3cret@c", Table: "a.b"},
		"nests no namespaces":  {Catalog: "thrift://c", Table: "a.b.c"},
		"only for a REST":      {Catalog: "thrift://c", Table: "a.b", Token: "s3cret"},
		"only for a SQL":       {Catalog: "http://c", Table: "a.b", Password: "s3cret"},
		"must be in Postgre":   {Catalog: "jdbc:sqlserver://c;password=s3cret", Table: "a.b"},
		"must not have a log":  {Catalog: "thrift://c", Table: "a.b", Warehouse: "s3://k:s3cret@b/w"},
		"requests with SigV4:": {Catalog: "https://c", Table: "a.b", CatalogProperties: sigV4},
	} {
		err := keys.Check()
		wantError(t, err, mend)
		if err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("a secret shows in %v", err)
		}
	}
}

func TestIdentity(t *testing.T) {
	env := testEnv(t)
	inFolder := "jdbc:sqlite:" + filepath.Join(env.Dir, "c.db") + "/default/a.b"
	for want, keys := range map[string]Keys{
		"jdbc:postgresql://c/d/default/a.b": {Catalog: "jdbc:postgresql://c/d?password=s3cret", Table: "a.b"},
		"https://c/api/w/a.x.y`.b":          {Catalog: "https://c/api/", Warehouse: "w", Table: "a.`x.y```.b"},
		"thrift://a:1,b:9083/db.t":          {Catalog: "thrift://b, thrift://a:1", Table: "DB.T"},
		inFolder:                            {Catalog: "jdbc:sqlite:./c.db", Table: "a.b"},
	} {
		must(0, keys.Check())
		if got := keys.Identity(env); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheJobsLoginToS3IsNotMixedWithTheCatalogs(t *testing.T) {
	var keys Keys
	keys.HadoopConfig = map[string]string{"fs.s3a.access.key": "own", "fs.s3a.secret.key": "own"}
	config := must(keys.s3Config(map[string]string{
		"s3.access-key-id": "lent", "s3.session-token": "lent", "s3.endpoint": "http://s3", "s3.sse.type": "kms",
	}))
	if config["fs.s3a.access.key"] != "own" || config["fs.s3a.session.token"] != "" ||
		config["fs.s3a.endpoint"] != "http://s3" || config["fs.s3a.encryption.algorithm"] != "SSE-KMS" {
		t.Errorf("got %v", config)
	}
	_, err := new(Keys).s3Config(map[string]string{"s3.remote-signing-enabled": "true"})
	wantError(t, err, "s3.access-key-id")
}

package mongodb

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/dial"
	"github.com/dray-sync/dray/plugins/internal/clientcert"
)

const (
	idField       = "_id"
	byCertificate = "MONGODB-X509"
	// tidyingTime bounds what is still done for a task once it is cancelled.
	tidyingTime = 10 * time.Second
)

// Connection has the keys that the reader and the writer share.
type Connection struct {
	Address        []string `json:"address" opts:"required,single,resolved" example:"[\"127.0.0.1:27017\"]" help:"host:port of a server, of some members of a replica set, or of mongos routers."`
	UserName       string   `json:"userName" example:"\"\"" help:"The user. Without one, Dray does not log in."`
	UserPassword   string   `json:"userPassword" opts:"secret" example:"\"\"" help:"The user's password."`
	DBName         string   `json:"dbName" opts:"resolved" example:"\"shop\"" help:"The database. This or database is required."`
	CollectionName string   `json:"collectionName" opts:"required,resolved" example:"\"orders\"" help:"The collection."`
	User           string   `json:"username" help:"Another name for userName."`
	Password       string   `json:"password" opts:"secret" help:"Another name for userPassword."`
	Database       string   `json:"database" opts:"resolved" help:"Another name for dbName."`
	AuthDB         string   `json:"authDb" help:"The database that has the user. By default dbName, or $external for MONGODB-X509 and PLAIN."`
	AuthMechanism  string   `json:"authMechanism" opts:"blank" enum:"SCRAM-SHA-256,SCRAM-SHA-1,MONGODB-X509,PLAIN,,fold" help:"How to log in. By default, the best SCRAM that the user has."`
	ReplicaSet     string   `json:"replicaSet" help:"The name that the replica set must have."`
	Direct         bool     `json:"directConnection" help:"Talks to the one address alone, and not to the members that it names. For tunnels."`
	TLS            bool     `json:"tls" help:"Connects by TLS, and checks the server's certificate. caFile and certFile imply it."`
	CAFile         string   `json:"caFile" help:"The authorities to trust in place of the system's: PEM or JKS."`
	CertFile       string   `json:"certFile" help:"The client's certificate, as PEM."`
	KeyFile        string   `json:"keyFile" help:"That certificate's key, as PEM without a passphrase. By default it is in certFile."`
	ConnectTimeout int      `json:"connectTimeout" default:"15" help:"Seconds to wait for a server that can be used, as during an election."`
}

func (c *Connection) validate() error {
	c.UserName = cmp.Or(c.UserName, c.User)
	c.UserPassword = cmp.Or(c.UserPassword, c.Password)
	c.DBName = cmp.Or(c.DBName, c.Database)
	c.TLS = c.TLS || c.CAFile != "" || c.CertFile != ""
	for i, address := range c.Address {
		host, port, err := net.SplitHostPort(address)
		number, _ := strconv.ParseUint(port, 10, 32)
		if err != nil || host == "" || number == 0 || number > 65535 || strings.ContainsAny(host, "/@ ,") {
			// It is not shown, since a URL may hold a password.
			return engine.BadKey(fmt.Sprintf("address[%d]", i), "must be one host:port, such as db1:27017, and no URL")
		}
	}
	switch {
	case c.DBName == "":
		return engine.BadKey("dbName", "is required: name the database")
	case strings.ContainsAny(c.DBName, "/\\. \"$\x00"):
		return engine.BadKey("dbName", `must not have a space or any of /\."$`)
	case strings.ContainsAny(c.CollectionName, "$\x00"):
		return engine.BadKey("collectionName", "must not have a $")
	case c.Direct && len(c.Address) > 1:
		return engine.BadKey("directConnection", "needs exactly one address")
	case c.ConnectTimeout < 1 || c.ConnectTimeout > 3600:
		return engine.BadKey("connectTimeout", "must be from 1 to 3600 seconds")
	}
	return c.validateLogin()
}

func (c *Connection) validateLogin() error {
	switch {
	case c.CertFile == "" && (c.AuthMechanism == byCertificate || c.KeyFile != ""):
		return engine.BadKey("certFile", "is required with keyFile or %s", byCertificate)
	case c.AuthMechanism == byCertificate && c.UserPassword != "":
		return engine.BadKey("userPassword", "cannot go with %s: remove it", byCertificate)
	case c.AuthMechanism == "PLAIN" && !c.TLS:
		return engine.BadKey("authMechanism", `PLAIN sends the password as it is: set "tls": true`)
	case c.AuthMechanism != "" && c.AuthMechanism != byCertificate && (c.UserName == "" || c.UserPassword == ""):
		return engine.BadKey("authMechanism", "needs userName and userPassword")
	}
	return nil
}

func (c *Connection) namespace() string { return c.DBName + "." + c.CollectionName }

func (c *Connection) host() string {
	return "mongodb://" + strings.Join(slices.Sorted(slices.Values(c.Address)), ",")
}

func (c *Connection) identity() string { return c.host() + "/" + c.namespace() }

// credential is nil if there is no login. As in DataX, a user without a password is none.
func (c *Connection) credential() *options.Credential {
	if c.AuthMechanism != byCertificate && (c.UserName == "" || c.UserPassword == "") {
		return nil
	}
	source := c.DBName
	if c.AuthMechanism == byCertificate || c.AuthMechanism == "PLAIN" {
		source = "$external"
	}
	return &options.Credential{
		AuthMechanism: c.AuthMechanism, AuthSource: cmp.Or(c.AuthDB, source),
		Username: c.UserName, Password: c.UserPassword,
	}
}

// open does not wait for a server. Call [disconnect] when done.
func (c *Connection) open(env *engine.Env, preference *readpref.ReadPref) (*mongo.Collection, error) {
	timeout := time.Duration(c.ConnectTimeout) * time.Second
	settings := options.Client().SetHosts(c.Address).SetAppName("dray").SetDirect(c.Direct).
		SetConnectTimeout(timeout).SetServerSelectionTimeout(timeout).SetReadPreference(preference).
		SetServerMonitoringMode(options.ServerMonitoringModePoll).SetDialer(dial.Dialer{})
	if c.ReplicaSet != "" {
		settings.SetReplicaSet(c.ReplicaSet)
	}
	if credential := c.credential(); credential != nil {
		settings.SetAuth(*credential)
	}
	if c.TLS {
		config, err := clientcert.Config(env, c.CAFile, c.CertFile, c.KeyFile)
		if err != nil {
			return nil, err
		}
		settings.SetTLSConfig(config)
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		return nil, engine.Permanent(err)
	}
	return client.Database(c.DBName).Collection(c.CollectionName), nil
}

func disconnect(collection *mongo.Collection) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = collection.Database().Client().Disconnect(ctx) // The server ends what is left of its sessions by itself.
}

// with does some work on a connection of its own.
func (c *Connection) with(env *engine.Env, preference *readpref.ReadPref, work func(*mongo.Collection) error) error {
	collection, err := c.open(env, preference)
	if err != nil {
		return err
	}
	defer disconnect(collection)
	return c.explain(work(collection))
}

// The types of what a database lists.
const (
	plainCollection = "collection"
	view            = "view"
	timeSeries      = "timeseries"
)

// typeOf gives "" for a collection that does not exist. A user with rights on that collection alone may ask.
func typeOf(ctx context.Context, collection *mongo.Collection) (string, error) {
	cursor, err := collection.Database().ListCollections(ctx, doc("name", collection.Name()),
		options.ListCollections().SetNameOnly(true).SetAuthorizedCollections(true))
	if err != nil {
		return "", err
	}
	var found []struct{ Type string }
	if err := cursor.All(ctx, &found); err != nil || len(found) == 0 {
		return "", err
	}
	return found[0].Type, nil
}

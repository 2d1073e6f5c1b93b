package hadoop

import (
	"errors"
	"fmt"
	"time"

	"github.com/dray-sync/dray/internal/testserver"
)

// Realm is the KDC's.
const Realm = "DRAY.TEST"

// KDC is MIT's.
type KDC struct {
	*testserver.Daemon
	// Config is a krb5.conf for its clients.
	Config string
	// Services is a keytab of hdfs, hive and HTTP on localhost.
	Services     string
	admin, kinit string
	env          []string
}

// StartKDC starts a realm with no users.
func StartKDC() (*KDC, error) {
	server, serverErr := testserver.Program("krb5kdc")
	create, createErr := testserver.Program("kdb5_util")
	admin, adminErr := testserver.Program("kadmin.local")
	kinit, kinitErr := testserver.Program("kinit")
	if err := errors.Join(serverErr, createErr, adminErr, kinitErr); err != nil {
		return nil, err
	}
	k := &KDC{Daemon: testserver.NewDaemon(), admin: admin, kinit: kinit}
	port := k.Port()
	k.Config = k.Write("krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = %s
  dns_lookup_kdc = false
  rdns = false
  udp_preference_limit = 1
  clockskew = 6
[realms]
  %[1]s = {
    kdc = 127.0.0.1:%s
  }
`, Realm, port))
	profile := k.Write("kdc.conf", fmt.Sprintf(`[kdcdefaults]
  kdc_listen = 127.0.0.1:%s
  kdc_tcp_listen = 127.0.0.1:%[1]s
[realms]
  %s = {
    database_name = %s/principals
    key_stash_file = %[3]s/stash
    max_renewable_life = 1d
  }
`, port, Realm, k.Dir))
	k.env = []string{"KRB5_CONFIG=" + k.Config, "KRB5_KDC_PROFILE=" + profile}
	k.Check(run(k.env, create, "create", "-s", "-P", k.Dir))
	k.Services = k.Path("services.keytab")
	for _, service := range []string{"hdfs", "hive", "HTTP"} {
		k.Check(k.add(service+"/localhost", k.Services, ""))
	}
	return k, k.Start([]string{server, "-n"}, k.env, port)
}

func (k *KDC) add(principal, keytab, options string) error {
	return errors.Join(run(k.env, k.admin, "-q", "addprinc -randkey "+options+" "+principal), run(k.env, k.admin, "-q", "ktadd -k "+keytab+" "+principal))
}

// AddUser returns the keytab of a user whose tickets last this long, and can be renewed up to the other.
func (k *KDC) AddUser(name string, life, renewable time.Duration) (keytab string, err error) {
	keytab = k.Path(name + ".keytab")
	return keytab, k.add(name, keytab, fmt.Sprintf("+requires_preauth -maxlife %.0fs -maxrenewlife %.0fs", life.Seconds(), renewable.Seconds()))
}

// Kinit logs a user in, and returns the ticket cache.
func (k *KDC) Kinit(name string) (cache string, err error) {
	cache = k.Path(name + ".cache")
	return cache, run(k.env, k.kinit, "-r", "1h", "-c", cache, "-k", "-t", k.Path(name+".keytab"), name)
}

// Renew has MIT's own kinit renew a ticket cache.
func (k *KDC) Renew(cache string) error { return run(k.env, k.kinit, "-R", "-c", cache) }

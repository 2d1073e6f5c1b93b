package testserver

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"
)

// Nginx serves HTTPS with a self-signed certificate until the test ends, and returns its URL. The locations are that
// part of its configuration.
func (p *Pool) Nginx(t testing.TB, locations string) string {
	t.Helper()
	dir, err := Installed("nginx")
	p.Require(t, err)

	d := NewDaemon()
	port := d.Port()
	address := net.JoinHostPort(loopback, port)
	certificate, key := d.writeCertificate()
	config := d.Write("nginx.conf", fmt.Sprintf(`
		daemon off;
		master_process off;
		pid nginx.pid;
		events {}
		http {
			access_log off;
			client_body_temp_path body;
			proxy_temp_path proxy;
			fastcgi_temp_path fastcgi;
			scgi_temp_path scgi;
			uwsgi_temp_path uwsgi;
			server {
				listen %s ssl;
				ssl_certificate %q;
				ssl_certificate_key %q;
				%s
			}
		}`, address, certificate, key, locations))
	p.Require(t, d.Start([]string{filepath.Join(dir, "nginx"), "-p", d.Dir, "-c", config}, nil, port))
	t.Cleanup(d.Stop)
	return "https://" + address
}

package testserver

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
)

// ClickHouse is a server with the users "default", which has no password, and User.
type ClickHouse struct {
	*Daemon
	// Addr is for HTTP, and TLSAddr for HTTPS with the certificate in CAFile.
	Addr, TLSAddr, CAFile string
	User, Password        string
	nativePort            string
}

const clickHouseConfig = `<yandex>
	<logger><level>warning</level><console>1</console></logger>
	<listen_host>127.0.0.1</listen_host>
	<http_port>%[2]s</http_port><https_port>%[3]s</https_port><tcp_port>%[4]s</tcp_port>
	<openSSL><server>
		<certificateFile>%[1]s/tls.crt</certificateFile><privateKeyFile>%[1]s/tls.key</privateKeyFile>
		<verificationMode>none</verificationMode>
	</server></openSSL>
	<path>%[1]s/data/</path><tmp_path>%[1]s/tmp/</tmp_path>
	<timezone>UTC</timezone><mark_cache_size>5368709120</mark_cache_size>
	<users_config>users.xml</users_config><default_profile>default</default_profile>
	<query_log><database>system</database><table>query_log</table></query_log>
	<remote_servers><itself>
		<shard><replica><host>127.0.0.1</host><port>%[4]s</port></replica></shard>
	</itself></remote_servers>
</yandex>`

// The users "reader" and "clerk" have User's password. One may only read, and the other may run no DDL.
const clickHouseUsers = `<yandex>
	<profiles><default/><reader><readonly>1</readonly></reader><clerk><allow_ddl>0</allow_ddl></clerk></profiles>
	<quotas><default/></quotas>
	<users>
		<default><password/><profile>default</profile>%[2]s</default>
		<dray><password>%[1]s</password><profile>default</profile>%[2]s</dray>
		<reader><password>%[1]s</password><profile>reader</profile>%[2]s</reader>
		<clerk><password>%[1]s</password><profile>clerk</profile>%[2]s</clerk>
	</users>
</yandex>`

// StartClickHouse starts the system's clickhouse-server.
func StartClickHouse() (*ClickHouse, error) {
	program, err := Program("clickhouse-server")
	if err != nil {
		return nil, err
	}
	s := &ClickHouse{Daemon: NewDaemon(), User: "dray", Password: rand.Text()}
	s.CAFile, _ = s.writeCertificate()
	const anyUser = "<quota>default</quota><networks><ip>127.0.0.1</ip></networks>"
	s.Write("users.xml", fmt.Sprintf(clickHouseUsers, s.Password, anyUser))
	port, tlsPort := s.Port(), s.Port()
	s.Addr, s.TLSAddr, s.nativePort = loopback+":"+port, loopback+":"+tlsPort, s.Port()
	config := s.Write("config.xml", fmt.Sprintf(clickHouseConfig, s.Dir, port, tlsPort, s.nativePort))
	return s, s.Start([]string{program, "--config-file=" + config}, nil, port)
}

//go:embed clickhouse_chdb.py
var chdbServer string

// StartChDB starts today's engine behind a small HTTP server, which has no TLS and takes any login.
func StartChDB() (*ClickHouse, error) {
	library, err := Installed("chdb")
	if err != nil {
		return nil, err
	}
	// The program on the PATH may be a version manager's, which needs the user's environment.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return nil, missing("python3")
	}
	s := &ClickHouse{Daemon: NewDaemon(), User: "default"}
	port := s.Port()
	s.Addr = loopback + ":" + port
	args := []string{string(python), s.Write("serve.py", chdbServer), s.Path("data"), port}
	return s, s.Start(args, []string{"PYTHONPATH=" + library, "TZ=UTC"}, port)
}

// Client is clickhouse-client with one query, for a server from StartClickHouse.
func (s *ClickHouse) Client(ctx context.Context, query string) *exec.Cmd {
	return exec.CommandContext(ctx, "clickhouse-client", "--host", loopback, "--port", s.nativePort, "--query", query)
}

// Query runs a statement, and gives the text that the server prints.
func (s *ClickHouse) Query(sql string) (string, error) {
	request, err := http.NewRequest(http.MethodPost, "http://"+s.Addr, strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%.200s: %.1000s", sql, text)
	}
	return strings.TrimSuffix(string(text), "\n"), err
}

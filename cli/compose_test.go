//go:build unix

package cli_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/internal/testserver/fleet"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	Deploy      struct{ Replicas int }
}

// The compose file's commands, settings and mounted files are run as plain
// processes. Only addresses, paths and the databases' passwords are replaced.
func TestTheComposeFile(t *testing.T) {
	t.Parallel()
	tools, err := testserver.Installed("docker-compose")
	servers.Require(t, err)
	m := newMachine(t)
	config := exec.Command(tools+"/bin/docker-compose", "--file", "../docker-compose.yml", "--profile", "commands", "config", "--format", "json")
	config.Env, config.Stderr = append(os.Environ(), "DRAY_NATS_TOKEN=1secret", "DRAY_TOKEN=for-the-console"), t.Output()
	text, err := config.Output()
	m.check(err)
	var project struct{ Services map[string]composeService }
	m.check(json.Unmarshal(text, &project))
	read := func(path string) string {
		text, err := os.ReadFile(path)
		m.check(err)
		return string(text)
	}

	source, target := servers.MySQL(t, testserver.MariaDB), servers.Postgres(t)
	source.Exec(t, read(project.Services["mysql"].Volumes[0].Source))
	target.Exec(t, read(project.Services["postgres"].Volumes[0].Source))
	nats := testserver.NewDaemon()
	t.Cleanup(nats.Stop)
	port := nats.Port()
	local := strings.NewReplacer("nats:4222", "127.0.0.1:"+port, "4222", port, ":8080", "127.0.0.1:0", "/data", nats.Dir,
		"/etc/nats/dray.conf", project.Services["nats"].Volumes[0].Source,
		"jdbc:mysql://mysql:3306/shop", source.JDBCURL, "jdbc:postgresql://postgres:5432/warehouse", target.JDBCURL).Replace
	as := func(name string, args ...string) *process {
		service := project.Services[name]
		m.env = nil
		for key, value := range service.Environment {
			m.env = append(m.env, key+"="+local(value))
		}
		m.env = append(m.env, "SAMPLE_MYSQL_PASSWORD="+source.Password, "SAMPLE_POSTGRES_PASSWORD="+target.Password)
		return m.start(append(service.Command, args...)...)
	}

	// Containers start in any order, so NATS comes last.
	roles := []*process{as("planner"), as("hooks"), as("console")}
	for range project.Services["executor"].Deploy.Replicas {
		roles = append(roles, as("executor"))
	}
	roles[0].await("waiting for NATS")
	command := []string{nats.Path("nats-server"), "--addr", "127.0.0.1"}
	m.check(fleet.Build(command[0], fleet.NATSPackage))
	for _, word := range project.Services["nats"].Command {
		command = append(command, local(word))
	}
	m.check(nats.Start(command, nil, port))
	for _, role := range roles {
		role.await("msg=ready")
	}
	m.write("orders.json", local(read(filepath.Join(project.Services["dray"].Volumes[0].Source, "compose/orders.json"))))
	id := as("dray", "run", "orders.json", "--json").outcome(0).ID
	const sums = "SELECT count(*), sum(amount), max(ordered) FROM orders"
	wantRows(t, target, sums, source.Rows(t, sums)[0])

	console := roles[2].await(`http://[\d.:]+`)
	for _, c := range []struct{ path, token, want string }{
		{"/readyz", "", `"ok"`},
		{"/api/v1/runs", "", `"status":401`},
		{"/api/v1/runs", "for-the-console", id},
		{"/api/v1/runs/" + id, "for-the-console", `"written":100000`},
		{"/api/v1/runs/none", "for-the-console", `"status":404`},
		{"/api/v1/executors", "for-the-console", `"busy":0`},
	} {
		request, _ := http.NewRequest(http.MethodGet, console+c.path, http.NoBody)
		request.Header.Set("Authorization", "Bearer "+c.token)
		reply, err := http.DefaultClient.Do(request)
		m.check(err)
		body, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		wantText(t, string(body), c.want)
	}
}

package cli_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/dray-sync/dray/internal/testserver"
)

type request struct {
	*http.Request
	body string
	at   time.Time
}

// downstream is an API that keeps what it is sent.
type downstream struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
}

// newDownstream calls answer with the number of requests that the same path has had before.
func newDownstream(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, before int)) *downstream {
	d := &downstream{}
	d.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		before := len(d.at(r.URL.Path))
		d.mu.Lock()
		d.requests = append(d.requests, request{r, string(body), time.Now()})
		d.mu.Unlock()
		if answer != nil {
			answer(w, r, before)
		}
	}))
	t.Cleanup(d.Close)
	return d
}

func (d *downstream) at(prefix string) []request {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.requests), func(r request) bool { return !strings.HasPrefix(r.URL.Path, prefix) })
}

func (d *downstream) want(t *testing.T, paths ...string) {
	t.Helper()
	var got []string
	for _, r := range d.at("/") {
		got = append(got, r.URL.Path[1:])
	}
	if !slices.Equal(got, paths) {
		t.Fatalf("called %q, want %q", got, paths)
	}
}

func (d *downstream) hook(path string, more ...string) string {
	return fmt.Sprintf(`{type: "http", url: "%s/%s", %s}`, d.URL, path, strings.Join(more, ", "))
}

// hooked is a job that copies in.csv to a partition's folder.
func (m *machine) hooked(hooks ...string) {
	m.write("in.csv", "1\n2\n")
	m.write("job.json", fmt.Sprintf(`{core: {container: {task: {failOver: {retryIntervalInMsec: 10}}}}, job: {name: "a \"job\" & co/x", setting: {speed: {channel: 1}},
		content: [{reader: {name: "txtfilereader", parameter: {path: "in.csv"}},
			writer: {name: "txtfilewriter", parameter: {path: "out/dt=a%%3Ab", fileName: "t", writeMode: "append"}}}],
		hooks: [%s]}}`, strings.Join(hooks, ",\n")))
}

func (m *machine) wantOneCopy() {
	m.Helper()
	if got := m.files("out/dt=a%3Ab"); !slices.Equal(got, []string{"1\n2\n"}) {
		m.Errorf("the target has %q", got)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in\n%s", part, got)
		}
	}
}

func aloneAndOnAFleet(t *testing.T, test func(m *machine)) {
	t.Run("alone", func(t *testing.T) { test(newMachine(t)) })
	t.Run("fleet", func(t *testing.T) {
		m := newMachine(t)
		m.serve("--channels", "1")
		test(m)
	})
}

func TestHooksFollowTheCommitInOrder(t *testing.T) {
	aloneAndOnAFleet(t, func(m *machine) {
		d := newDownstream(m.T, func(http.ResponseWriter, *http.Request, int) { m.wantOneCopy() })
		m.hooked(d.hook("first", `secret: "${sign}"`), d.hook("alert", `on: ["failed", "cancelled"]`), d.hook("second", `method: "get"`))
		m.write("defaults.json", "{hooks: ["+d.hook("default")+"]}")
		m.env = append(m.env, "DRAY_DEFAULTS=defaults.json")
		run := m.start("run", "job.json", "--json", "-p", "-Dday=1 -Dsign=sesame -DdbPassword=x")
		o := run.outcome(0)
		d.want(m.T, "first", "second", "default")
		first := d.at("/first")[0]
		wantText(m.T, first.body, strings.TrimSuffix(run.stdout.String(), "}\n")+`,"variables":{"day":"1"},"partitions":[{"name":"dt=a%3Ab","location":"file://`, `"values":{"dt":"a:b"}`)
		signature := hmac.New(sha256.New, []byte("sesame"))
		signature.Write([]byte(first.body))
		wantText(m.T, first.Header.Get("X-Dray-Signature"), fmt.Sprintf("sha256=%x", signature.Sum(nil)))
		if key := first.Header.Get("Idempotency-Key"); !strings.HasPrefix(key, o.ID) || key == d.at("/default")[0].Header.Get("Idempotency-Key") {
			m.Errorf("the key is %q", key)
		}
	})
}

func TestAFailedHookAlertsAndIsResumed(t *testing.T) {
	aloneAndOnAFleet(t, func(m *machine) {
		d := newDownstream(m.T, func(w http.ResponseWriter, r *http.Request, before int) {
			if r.URL.Path == "/flaky" && before < 2 {
				http.Error(w, "no such tenant", http.StatusNotFound)
			}
		})
		m.hooked(d.hook("first"), d.hook("alert", `on: "failed"`), d.hook("flaky?token=hush"), d.hook("last"))
		run := m.start("run", "job.json", "--json")
		o := run.outcome(1)
		wantText(m.T, o.State+" "+o.Error, "hook_failed hook 3 (http)", "404", "no such tenant")
		wantText(m.T, run.await("(?s).*remain"), "dray resume "+o.ID)
		wantText(m.T, d.at("/alert")[0].body, `"state":"hook_failed"`, "no such tenant")
		if strings.Contains(string(run.stderr.text), "hush") {
			m.Error("the URL's token is shown")
		}
		m.start("resume", o.ID, "--json").outcome(1)
		if resumed := m.start("resume", o.ID, "--json").outcome(0); resumed.State != "succeeded" || resumed.Written != 2 || resumed.Error != "" {
			m.Errorf("got %+v", resumed)
		}
		d.want(m.T, "first", "flaky", "alert", "flaky", "alert", "flaky", "last")
		if tries := d.at("/flaky"); tries[0].Header.Get("Idempotency-Key") != tries[2].Header.Get("Idempotency-Key") || tries[0].body != tries[2].body {
			m.Error("a resumed call differs from the first")
		}
		m.wantOneCopy()
		if kept, _ := os.ReadDir(m.dir + "/state/runs"); len(kept) > 0 {
			m.Errorf("the run's state is kept: %v", kept)
		}
	})
}

func TestAlertsTellOfFailedAndCancelledRuns(t *testing.T) {
	m, d := newMachine(t), newDownstream(t, nil)
	hooks := []string{d.hook("ready"), d.hook("failed", `on: "failed"`), d.hook("cancelled", `on: "cancelled"`)}
	m.hooked(hooks...)
	_ = os.Remove(m.dir + "/in.csv")
	o := m.start("run", "job.json", "--json").outcome(1)
	wantText(t, d.at("/failed")[0].body, `"state":"failed"`, "does not exist", `"partitions":[]`)
	_, stderr := m.start("resume", o.ID).wait()
	wantText(t, stderr, "nothing to resume")

	m.write("defaults.json", "{hooks: ["+strings.Join(hooks, ",")+"]}")
	m.env = append(m.env, "DRAY_DEFAULTS=defaults.json")
	m.write("endless.json", generated(1_000_000, 1000))
	run := m.start("run", "endless.json", "--json", "--loglevel", "debug", "-p", "-Dvalue=x")
	run.await("task started")
	_ = run.cmd.Process.Signal(os.Interrupt)
	wantText(t, run.outcome(143).State, "cancelled")
	d.want(t, "failed", "cancelled")
}

func TestWhichRepliesAreRetried(t *testing.T) {
	elsewhere := newDownstream(t, nil)
	d := newDownstream(t, func(w http.ResponseWriter, r *http.Request, before int) {
		switch path := r.URL.Path[1:]; {
		case path == "busy" && before == 0:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case path == "busy" && before < 3:
			w.WriteHeader([]int{0, http.StatusRequestTimeout, http.StatusBadGateway}[before])
		case path == "busy" && before == 3:
			panic(http.ErrAbortHandler)
		case path == "down":
			w.WriteHeader(http.StatusInternalServerError)
		case path == "slow":
			<-r.Context().Done()
		case path == "moved":
			http.Redirect(w, r, elsewhere.URL+"/new", http.StatusTemporaryRedirect)
		case path == "login":
			http.Redirect(w, r, "/form", http.StatusFound)
		default:
			fmt.Fprint(w, `{"code": "0", "data": [{"ok": true, "n": 7}]}`)
		}
	})
	for _, c := range []struct {
		path, keys, failure string
		calls               int
	}{
		{"busy", "", "", 5},
		{"down", "attempts: 3", "attempt 3 of 3", 3},
		{"slow", `attempts: 2, timeout: "100ms"`, "timeout of 100ms", 2},
		{"good", `expect: {code: 0, "$.data.0": {ok: true}}`, "", 1},
		{"text", `expect: "\"ok\": true"`, "", 1},
		{"bad", `expect: {"data.0.n": 8}`, "lacks what expect asks for", 1},
		{"absent", `expect: {error: null}`, "lacks what expect asks for", 1},
		{"moved", `secret: "s", headers: {Authorization: "Bearer t", "X-Api-Key": "k"}`, "", 1},
		{"login", "", "would drop the POST", 1},
	} {
		m := newMachine(t)
		m.hooked(d.hook(c.path, c.keys))
		o := m.start("run", "job.json", "--json").outcome(min(len(c.failure), 1))
		if wantText(t, o.Error, c.failure); len(d.at("/"+c.path)) != c.calls {
			t.Errorf("%s was called %d times", c.path, len(d.at("/"+c.path)))
		}
	}
	if busy := d.at("/busy"); busy[1].at.Sub(busy[0].at) < time.Second || busy[0].Header.Get("Idempotency-Key") != busy[4].Header.Get("Idempotency-Key") {
		t.Error("a retry came before Retry-After, or with another key")
	}
	moved := elsewhere.at("/new")[0]
	if h := moved.Header; h.Get("Authorization")+h.Get("X-Api-Key")+h.Get("X-Dray-Signature")+h.Get("Referer") != "" || moved.body == "" {
		t.Errorf("another host got %v, with %q", h, moved.body)
	}
}

func TestTemplatesEscapeForWhereTheyGo(t *testing.T) {
	m, d := newMachine(t), newDownstream(t, nil)
	const name, odd = `a "job" & co/x`, "x\"y\r\nInjected: <1>&z={{id}}"
	m.hooked(
		d.hook("object/{{job}}?v={{variables.odd}}&n={{written}}", `headers: {"X-Odd": "{{variables.odd}}"}`,
			`body: {n: "{{written}}", both: ["{{read}}", "{{partition.DT}}"], text: "say {{variables.odd}}!", fixed: 1.50}`),
		d.hook("text", `body: '{"n": "{{written}}", "odd": {{variables.odd}}}'`),
		d.hook("form", `headers: {"content-type": "application/x-www-form-urlencoded"}, body: "job={{job}}"`),
		d.hook("xml", `headers: {"Content-Type": "text/xml"}, body: "<j>{{job}}</j>"`))
	m.start("run", "job.json", "--json", "-p", "-Dodd='"+odd+"'").outcome(0)
	object, quoted := d.at("/object")[0], `x\"y\r\nInjected: <1>&z={{id}}`
	for got, want := range map[string]string{
		object.URL.EscapedPath():    "/object/a%20%22job%22%20&%20co%2Fx",
		object.URL.Query().Get("v"): odd,
		object.Header.Get("X-Odd"):  `x"y Injected: <1>&z={{id}}`,
		object.body:                 `{"n":2,"both":[2,"a:b"],"text":"say ` + quoted + `!","fixed":1.50}`,
		d.at("/text")[0].body:       `{"n": "2", "odd": "` + quoted + `"}`,
		d.at("/form")[0].body:       "job=a+%22job%22+%26+co%2Fx",
		d.at("/xml")[0].body:        "<j>a &#34;job&#34; &amp; co/x</j>",
		object.URL.Path:             "/object/" + name,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// holding answers the first call only once its caller has gone.
func holding(t *testing.T) (*downstream, chan struct{}) {
	reached := make(chan struct{})
	return newDownstream(t, func(_ http.ResponseWriter, r *http.Request, before int) {
		if r.URL.Path == "/held" && before == 0 {
			close(reached)
			<-r.Context().Done()
		}
	}), reached
}

func TestCallsOutliveTheirServiceAndTheirPlanner(t *testing.T) {
	m := newMachine(t)
	m.serve("--hooks=false", "--groups", "other")
	d, reached := holding(t)
	m.hooked(d.hook("first"), d.hook("held"), d.hook("last"))
	m.start("executor")
	planner := m.start("planner")
	run := m.start("run", "job.json", "--json")
	run.await("waiting for a hook service")
	m.wantOneCopy()
	doomed := m.start("hooks")
	<-reached
	_, _ = doomed.cmd.Process.Kill(), planner.cmd.Process.Kill()
	m.start("planner")
	m.start("hooks")
	run.outcome(0)
	d.want(t, "first", "held", "held", "last")
	if held := d.at("/held"); held[0].Header.Get("Idempotency-Key") != held[1].Header.Get("Idempotency-Key") {
		t.Error("the call came again with another key")
	}
}

func TestARunKilledInItsHooksIsResumed(t *testing.T) {
	m := newMachine(t)
	d, reached := holding(t)
	m.hooked(d.hook("first"), d.hook("held"), d.hook("last"))
	run := m.start("run", "job.json")
	<-reached
	runs, _ := os.ReadDir(m.dir + "/state/runs")
	_, stderr := m.start("resume", runs[0].Name()).wait()
	wantText(t, stderr, "is going on in a process of its own")
	_ = run.cmd.Process.Kill()
	run.wait()
	m.start("resume", runs[0].Name(), "--json").outcome(0)
	d.want(t, "first", "held", "held", "last")
	m.wantOneCopy()
}

func TestAnInterruptEndsTheWaitForARetry(t *testing.T) {
	m := newMachine(t)
	d := newDownstream(t, func(w http.ResponseWriter, _ *http.Request, before int) {
		if before == 0 {
			w.Header().Set("Retry-After", "3000")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	m.hooked(d.hook("ready"))
	run := m.start("run", "job.json", "--json")
	run.await("trying again in 50m")
	_ = run.cmd.Process.Signal(os.Interrupt)
	o := run.outcome(143)
	wantText(t, o.State+o.Error, "hook_failed", "503", "cancelled on request")
	m.start("resume", o.ID, "--json").outcome(0)
}

func TestTheOutcomeIsPublished(t *testing.T) {
	fleet, alone := newMachine(t), newMachine(t)
	fleet.serve("--channels", "1")
	address := strings.TrimSpace(strings.TrimPrefix(fleet.env[len(fleet.env)-1], "DRAY_NATS_URL="))
	conn, err := nats.Connect(address, nats.Token("a token"))
	must(t, err)
	defer conn.Close()
	inbox, err := conn.SubscribeSync("shop.>")
	must(t, err)
	must(t, conn.Flush())
	fleet.hooked(`{type: "nats", subject: "shop.synced"}`)
	alone.hooked(fmt.Sprintf(`{type: "nats", subject: "shop.synced", url: %q}`, strings.Replace(address, "://", "://a%20token@", 1)))
	for _, m := range []*machine{fleet, alone} {
		o := m.start("run", "job.json", "--json").outcome(0)
		msg, err := inbox.NextMsg(time.Minute)
		must(t, err)
		var got outcome
		if err := json.Unmarshal(msg.Data, &got); err != nil || got != o || !strings.HasPrefix(msg.Header.Get("Nats-Msg-Id"), o.ID) {
			t.Errorf("got %s, %v", msg.Data, msg.Header)
		}
	}
	fleet.hooked(`{type: "nats", subject: "nobody.stores", jetstream: true, attempts: 1}`)
	wantText(t, fleet.start("run", "job.json", "--json").outcome(1).Error, "no stream takes")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStatementsGoOnWhereTheyStopped(t *testing.T) {
	for _, db := range []*testserver.Database{servers.Postgres(t), servers.MySQL(t, testserver.MariaDB)} {
		m := newMachine(t)
		db.Exec(t, "CREATE TABLE log (job text, odd text, n int)")
		m.hooked(fmt.Sprintf(`{type: "sql", jdbcUrl: %q, username: %q, password: %q,
			sql: ["INSERT INTO log VALUES ('{{job}}', {{variables.odd}}, {{written}} + 1)", "INSERT INTO later VALUES (1)"]}`, db.JDBCURL, db.User, db.Password))
		if code, stderr := m.start("check", "job.json").wait(); code != 0 || len(db.Rows(t, "SELECT * FROM log")) > 0 {
			t.Fatal(stderr)
		}
		o := m.start("run", "job.json", "--json", "-p", `-Dodd="x'); DROP TABLE log; -- \\"`).outcome(1)
		wantText(t, o.Error, "sql[1]", "later")
		db.Exec(t, "CREATE TABLE later (n int)")
		m.start("resume", o.ID, "--json").outcome(0)
		if got := fmt.Sprint(db.Rows(t, "SELECT * FROM log, later")); got != `[[a "job" & co/x x'); DROP TABLE log; -- \ 3 1]]` {
			t.Errorf("got %s", got)
		}
	}
}

func TestWrongHooksAreRefusedBeforeAnyRowMoves(t *testing.T) {
	const hive = `type: "hive", jdbcUrl: "jdbc:hive2://127.0.0.1:1/dw"`
	for hook, want := range map[string]string{
		`{type: "htp"}`: `job.json:4: job.hooks[0].type: "htp" is not a type of hook (did you mean "http"?)`,
		`"http"`:        "not a type of hook",
		`{type: "http", url: "http://{{job}}.example/"}`:                   "only in its path",
		`{type: "http", url: "http://a/{{writen}}"}`:                       `did you mean "written"`,
		`{type: "http", url: "http://a/${day}"}`:                           "has no value",
		`{type: "http", url: "http://a/", on: "success"}`:                  "use one of succeeded",
		`{type: "http", url: "http://a/", on: []}`:                         "must not be empty",
		`{type: "http", url: "http://a/", timeout: "soon"}`:                "not a length of time",
		`{type: "nats", subject: "a.b"}`:                                   "nobody can listen",
		`{type: "nats", subject: "$KV.DRAY_STATE.x", url: "a"}`:            "belongs to Dray",
		`{type: "sql", jdbcUrl: "jdbc:db2:x", sql: "x"}`:                   "jdbc:postgresql:",
		`{type: "sql", jdbcUrl: "jdbc:mysql://a/b", sql: "x 'a {{job}}'"}`: "within quotes",
		`{` + hive + `, table: "t; DROP TABLE u"}`:                         "is not a name",
		`{` + hive + `, table: "t", partitionField: ["dt", "hour"]}`:       "no folder hour=",
		`{type: "hive", jdbcUrl: "hive://a", table: "t"}`:                  "jdbc:hive2://",
	} {
		m := newMachine(t)
		m.hooked(hook)
		if wantText(t, m.start("run", "job.json", "--json").outcome(1).Error, want); m.files("out") != nil {
			t.Errorf("%s: rows were moved", hook)
		}
	}
}

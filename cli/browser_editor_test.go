//go:build unix

package cli_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// openEditor signs in, and opens the editor of a new job.
func (b browser) openEditor() {
	b.Helper()
	b.do(chromedp.Navigate(b.url + "/#token=" + b.token))
	b.sees("New job")
	b.editJob("")
}

func (b browser) editJob(name string) {
	b.Helper()
	b.holds(fmt.Sprintf("location.hash = %q", strings.TrimSuffix("#/editor/"+name, "/")))
	b.holds(fmt.Sprintf("document.querySelector('.editor-bar h1').innerText.endsWith(%q)", name))
}

// act presses one of the editor's own buttons.
func (b browser) act(text string) {
	b.Helper()
	b.holds(fmt.Sprintf(`(button => (button.click(), true))([...document.querySelectorAll('.editor-bar button')].find(b => b.innerText === %q))`, text))
}

// paste fills controls, given as keys and texts, at one stroke each.
func (b browser) paste(pairs ...string) {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		b.holds(fmt.Sprintf(`(control => {
			control.focus();
			if (control !== document.activeElement) return false;
			control.value = %q;
			control.dispatchEvent(control.options ? new Event('change') : new InputEvent('input', {inputType: 'insertFromPaste'}));
			control.blur();
			return control.value !== '';
		})(document.querySelector('[data-key$=%q], [id=%[2]q]'))`, pairs[i+1], pairs[i]))
	}
}

func (b browser) fieldHas(key, text string) {
	b.Helper()
	b.holds(fmt.Sprintf(`document.querySelector('[data-key$=%q]').value === %q`, key, text))
}

func (b browser) faultAt(key, text string) {
	b.Helper()
	b.holds(fmt.Sprintf(`document.getElementById(document.querySelector('[data-key$=%q][aria-invalid]').getAttribute('aria-describedby'))
		.innerText.includes(%q)`, key, text))
}

// hides waits until the draft has settled, and then wants the secret in no place that shows or lasts.
func (b browser) hides(secret string) {
	b.Helper()
	b.holds(`!document.querySelector('.json textarea').readOnly`)
	places, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`JSON.stringify([sessionStorage, localStorage, document.body.innerText,
		[...document.querySelectorAll('textarea, input:not([type=password])')].map(control => control.value),
		performance.getEntriesByType('resource').map(entry => entry.name)])`))
	if err != nil || strings.Contains(places, secret) {
		b.Errorf("the page has %s in %s (%v)", secret, places, err)
	}
}

func (b browser) runSucceeds() (run string) {
	b.Helper()
	b.holds(`location.hash.startsWith('#/runs/')`)
	run, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.hash.slice(1).split('?')[0]`))
	b.check(err)
	wantText(b.T, b.end(run), `"state":"succeeded"`)
	return run
}

func TestTheEditorDropsAndBendsNothingThatWasTyped(t *testing.T) {
	t.Parallel()
	db, d := servers.Postgres(t), newDownstream(t, nil)
	db.Exec(t, "CREATE TABLE a (id int)", "CREATE TABLE b (id int)", "INSERT INTO a VALUES (7), (8)", "INSERT INTO b VALUES (1), (9)")
	b := newSite(t, "--channels", "2").browse()
	b.call(200, "PUT /connections/shop", fmt.Sprintf(`{"url": %q, "user": %q, "password": %q}`, db.JDBCURL, db.User, db.Password))
	b.call(200, "PUT /connections/other", `{"url": "sqlite:/other.db"}`)
	b.openEditor()
	b.holds("performance.setResourceTimingBufferSize(10000) ?? true")
	b.paste("reader.name", "postgresqlreader", "writer.name", "postgresqlwriter")
	b.holds(`[...document.querySelector('[data-key$="reader.parameter.use"]').options].map(option => option.value).join() === ',shop'`)
	b.paste("reader.parameter.use", "shop", "reader.parameter.column[0]", "id", "reader.parameter.connection[0].table[0]", "a",
		"reader.parameter.where", "id = ${id}", "writer.parameter.username", db.User, "writer.parameter.password", "hunter2",
		"writer.parameter.column[0]", "id", "writer.parameter.connection[0].jdbcUrl", db.JDBCURL, "writer.parameter.connection[0].table[0]", "b")
	b.enter("writer.parameter.preSql[0]", "delete from b\nwhere id > 5")
	b.sees("These lines are one entry")
	b.press("Add Transformers")
	b.paste("transformer[0].name", "dx_expr")
	b.holds(`['parameter.expr', 'schedule.timeZone', 'column.timeZone'].every(key => document.querySelector('[data-key$="' + key + '"]').checkVisibility())`)
	b.paste("parameter.expr", "c0", "parameter.columnIndex", "0")

	b.paste("more-variables", "-Did=")
	b.fieldHas("-Did", "")
	b.act("Run")
	b.faultAt("reader.parameter.where", "id")
	b.paste("more-variables", `-p "-Did=7 -Dunused=x"`)
	b.fieldHas("-Did", "7")
	b.press("Remove unused")
	b.act("Run")
	b.faultAt("writer.parameter.password", "password authentication failed")
	b.hides("hunter2")
	b.shoot("editor-fault")

	b.press("Add Hooks")
	b.paste("hooks[0].type", "http", "hooks[0].url", d.URL, "hooks[0].headers", `{"X-Day": 'mon'}`)
	b.faultAt("hooks[0].headers", "not JSON")
	for _, action := range []string{"Check", "Save", "Run"} {
		b.holds(`document.querySelector('main [role=status]').replaceChildren() ?? true`)
		b.act(action)
		b.sees("Nothing was sent")
	}
	b.holds(`Object.values(sessionStorage).join().includes('"unfinished":[["job"')`)
	b.press("中文")
	b.faultAt("hooks[0].headers", "无效")
	b.faultAt("writer.parameter.password", "重新输入")
	b.press("English")
	b.sees("Start afresh")
	b.holds("performance.setResourceTimingBufferSize(10000) ?? true")
	b.fieldHas("writer.parameter.preSql[0]", "delete from b\nwhere id > 5")
	b.fieldHas("-Did", "7")
	b.paste("hooks[0].headers", `{"X-Day": "mon", "Authorization": "sesame"}`, "writer.parameter.password", "${p}", "-Dp", db.Password)
	b.hides("sesame")
	b.hides(db.Password)
	wantText(t, b.call(200, "GET /runs", ""), `"total":0`)

	// The first reply is lost on its way back, and each press is a double one.
	b.holds(`(real => window.fetch = async (url, options) => {
		const reply = await real(url, options);
		if (!url.includes('/runs?') || options.method !== 'POST') return reply;
		window.fetch = real;
		throw new Error('the reply was lost');
	})(window.fetch.bind(window))`)
	twice := `(run => (run.click(), run.click(), true))(document.querySelector('.editor-bar .primary'))`
	b.holds(twice)
	b.sees("the reply was lost")
	b.holds(twice)
	run := b.runSucceeds()
	wantText(t, b.call(200, "GET /runs", ""), `"total":1`)
	wantRows(t, db, "SELECT id FROM b ORDER BY id", []string{"1"}, []string{"7"})
	if header := d.at("/")[0].Header; header.Get("X-Day") != "mon" || header.Get("Authorization") != "sesame" {
		t.Errorf("the hook sent %v", header)
	}

	b.holds("history.back() ?? true")
	b.fieldHas("-Dp", db.Password)
	b.paste("job.name", "orders", "more-variables", "-Dspare=hunter2")
	b.act("Save")
	b.holds("location.hash === '#/jobs/orders'")
	b.editJob("orders")
	b.hides(db.Password)
	for _, path := range []string{"/jobs", "/jobs/orders", "/jobs/orders/editable", "/runs", run, run + "/tasks", run + "/logs", run + "/hooks"} {
		shown := b.call(200, "GET "+path, "", "Authorization", "Bearer "+readToken)
		if regexp.MustCompile("hunter2|sesame|" + db.Password).MatchString(shown) {
			t.Errorf("%s shows a secret: %s", path, shown)
		}
	}

	b.press("Remove id")
	b.act("Run")
	b.faultAt("reader.parameter.where", "no value")
	b.paste("reader.parameter.where", "id = 8")
	b.press("Remove spare")
	b.act("Save")
	b.holds("location.hash === '#/jobs/orders'")
	wantText(t, b.call(200, "GET /jobs/orders/editable", ""), `"given":{},"hidden":["p"]}`)
	b.editJob("orders")
	b.act("Run")
	b.runSucceeds()
	wantRows(t, db, "SELECT id FROM b ORDER BY id", []string{"1"}, []string{"8"})
}

func TestAnEditorThatIsLeftTakesNoMoreInput(t *testing.T) {
	t.Parallel()
	b := newSite(t).browse()
	b.openEditor()
	takesFocus := `(box => (box.blur(), box.focus(), box === document.activeElement))(document.getElementById('more-variables'))`
	b.holds(takesFocus)
	// The next view never arrives.
	b.holds(`(window.fetch = () => new Promise(() => {}), location.hash = '#/runs')`)
	b.holds("!" + takesFocus)
}

func TestAStoredJobIsEditedRenamedAndCopiedSafely(t *testing.T) {
	t.Parallel()
	db, calls := servers.Postgres(t), make(chan struct{}, 4)
	db.Exec(t, "CREATE TABLE a (id int PRIMARY KEY)", "CREATE TABLE b (id int)", "INSERT INTO a VALUES (1), (2)")
	// A run lasts until the test lets its hook's call end.
	d := newDownstream(t, func(_ http.ResponseWriter, r *http.Request, _ int) {
		select {
		case <-calls:
		case <-r.Context().Done():
		}
	})
	b := newSite(t, "--channels", "2").browse()
	job := fmt.Sprintf(`{job: {name: "orders", schedule: {disabled: true}, setting: {speed: {channel: ${ch}}}, hooks: [{type: "http", url: %q}],
		content: [{reader: %s, writer: %s}]}}`, d.URL, plugin("postgresqlreader", db, "a", `incremental: {column: "id"}`), plugin("postgresqlwriter", db, "b", ""))
	b.write("orders.json", job)
	b.call(200, "PUT /jobs/orders?var=value=x", generated(1, 1000))
	b.call(200, "PUT /jobs/report?var=value=x", strings.Replace(generated(1, 1000), "{setting", `{triggers: [{after: "orders"}], setting`, 1))

	b.openEditor()
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{filepath.Join(b.dir, "orders.json")}))
	b.fieldHas("speed.channel", "${ch}")
	b.hides(db.Password)
	b.paste("-Dch", "2")
	b.act("Save")
	b.faultAt("job.name", "A different job is stored as orders")
	b.press("Replace the stored job")
	b.holds("location.hash === '#/jobs/orders'")
	wantText(t, b.call(200, "GET /jobs/orders/editable", ""), `"given":{"ch":"2"},"followers":["report"]`)

	b.editJob("orders")
	b.paste("speed.channel", "1")
	b.call(200, "POST /jobs/orders/enable", "")
	b.call(200, "PUT /jobs/orders?revision=2&var=ch=3", job)
	b.act("Save")
	b.press("Save mine over it")
	b.holds("location.hash === '#/jobs/orders'")
	wantText(t, b.call(200, "GET /jobs/orders", ""), `"revision":4`, `"disabled":false`, `\"channel\": 1`)

	b.call(202, "POST /jobs/orders/trigger", "")
	b.until("/runs?job=orders", `"state":"hooks"`)
	wantText(t, b.call(409, "PUT /jobs/sales?from=orders&rename=true", strings.Replace(job, `"orders"`, `"sales"`, 1)), "is running")
	db.Exec(t, "INSERT INTO a VALUES (3)")
	b.editJob("orders")
	b.act("Run")
	b.sees("waiting for the job's other runs to end")
	wantRows(t, db, "SELECT count(*) FROM b", []string{"2"})
	calls <- struct{}{}
	b.until("/runs?job=orders&state=succeeded", `"total":1`)
	b.until("/runs?job=orders&state=hooks", `"total":1`)
	db.Exec(t, "INSERT INTO a VALUES (4)")
	b.call(202, "POST /jobs/orders/trigger", "")
	wantText(t, b.call(200, "GET /jobs/orders", ""), `"waiting":1`)
	calls <- struct{}{}
	calls <- struct{}{}
	b.runSucceeds()
	b.until("/runs?job=orders&state=succeeded", `"total":3`)
	b.until("/jobs/orders", `"shards":1,"waiting":0`)
	b.until("/jobs/report", `"shards":1,"waiting":0`)
	wantText(t, b.call(200, "GET /runs?job=report", ""), `"total":2`)

	b.editJob("orders")
	b.paste("job.name", "spare")
	b.act("Run")
	b.faultAt("job.name", "save it first")
	b.act("Save")
	b.press("Save a copy")
	b.holds("location.hash === '#/jobs/spare'")
	wantText(t, b.call(200, "GET /jobs/spare", ""), `"disabled":true`)
	b.editJob("orders")
	b.paste("job.name", "sales")
	b.act("Save")
	b.sees("The watermarks go with a rename", "point them at sales: report")
	b.shoot("editor-rename")
	b.press("Rename it")
	b.holds("location.hash === '#/jobs/sales'")
	b.call(404, "GET /jobs/orders", "")
	wantText(t, b.call(200, "GET /jobs/sales", ""), `"disabled":false`)
	db.Exec(t, "INSERT INTO a VALUES (5)")
	b.call(202, "POST /jobs/sales/trigger", "")
	b.until("/runs?job=sales", `"state":"hooks"`)
	calls <- struct{}{}
	wantRows(t, db, "SELECT string_agg(id::text, '' ORDER BY id) FROM b", []string{"12345"})

	b.editJob("sales")
	b.do(chromedp.EmulateViewport(390, 800))
	b.holds("document.documentElement.scrollWidth <= 390")
	b.shoot("editor-phone")
}

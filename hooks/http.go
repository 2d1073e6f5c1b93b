package hooks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/dray-sync/dray/engine"
)

type httpHook struct {
	engine.HookOptions
	URL             string            `json:"url" opts:"required,resolved" help:"Its path and query may have {{placeholders}}."`
	Method          string            `json:"method" default:"POST" enum:"POST,PUT,PATCH,DELETE,GET,,fold" help:"GET sends no body."`
	Headers         map[string]string `json:"headers" opts:"secret,resolved,usual" help:"More headers, whose values may have placeholders."`
	Body            json.RawMessage   `json:"body" opts:"usual" help:"A template: JSON, or text of the Content-Type in headers. By default the run's summary, variables and partitions."`
	Secret          string            `json:"secret" opts:"secret,blank,resolved" help:"Signs the body with HMAC-SHA256."`
	SignatureHeader string            `json:"signatureHeader" default:"X-Dray-Signature" help:"The header that gets sha256= and the signature in hex."`
	Expect          json.RawMessage   `json:"expect" help:"What a reply of 2xx must hold: an object of JSON fields, such as {\"code\": 0}, or a piece of text."`
	CAFile          string            `json:"caFile" opts:"blank,resolved" help:"Certificates to trust, in place of the system's."`

	server   string
	template string
}

var wholeString = regexp.MustCompile(`([:,\[])"(` + placeholder.String() + `)"([,}\]])`)

func (h *httpHook) Validate() error {
	// A placeholder in the host would let a value choose where the headers go.
	address, err := url.Parse(placeholder.ReplaceAllString(h.URL, "{}"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return engine.BadKey("url", "must be an http:// or https:// address, with placeholders only in its path and query")
	}
	h.server = serverOf(address)
	if h.template = value(h.Body).text(); h.Body != nil && h.Body[0] != '"' {
		// In JSON, a string that is one placeholder takes its value's type. Neighbours share a comma, hence twice.
		h.template = wholeString.ReplaceAllString(wholeString.ReplaceAllString(h.template, "$1$2$4"), "$1$2$4")
	}
	for name, text := range h.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return engine.BadKey("headers", "%.40q has a character that a header cannot have", name)
		}
		err = cmp.Or(err, checkTemplate("headers", text))
	}
	switch {
	case !httpguts.ValidHeaderFieldName(h.SignatureHeader):
		return engine.BadKey("signatureHeader", "is not a header's name")
	case h.Body != nil && h.Method == http.MethodGet:
		return engine.BadKey("body", "is not sent with GET: put the values in the URL, or choose another method")
	case h.Expect != nil && h.Expect[0] != '{' && h.Expect[0] != '"':
		return engine.BadKey("expect", `must be an object of the reply's fields, such as {"code": 0}, or text that it must hold`)
	}
	return cmp.Or(err, checkTemplate("url", h.URL), checkTemplate("body", h.template))
}

func (*httpHook) Fits(*engine.Target) error { return nil }

// Check sends nothing, since any request might start what the hook is there to start.
func (h *httpHook) Check(_ context.Context, env *engine.Env, _ *engine.Target) (string, error) {
	_, err := env.Trust(h.CAFile)
	return fmt.Sprintf("%s to %s, which was not contacted", h.Method, h.server), err
}

func intoURL(before string, v value) string {
	if strings.Contains(before, "?") {
		return url.QueryEscape(v.text())
	}
	return url.PathEscape(v.text())
}

func intoHeader(_ string, v value) string {
	return strings.Join(strings.FieldsFunc(v.text(), unicode.IsControl), " ")
}

func intoBody(contentType string) func(string, value) string {
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "json"):
		return intoJSON
	case strings.Contains(contentType, "urlencoded"):
		return func(_ string, v value) string { return url.QueryEscape(v.text()) }
	case strings.Contains(contentType, "xml"), strings.Contains(contentType, "html"):
		return func(_ string, v value) string { return html.EscapeString(v.text()) }
	}
	return func(_ string, v value) string { return v.text() }
}

func (h *httpHook) request(ctx context.Context, env *engine.Env, call *engine.HookCall) (*http.Request, error) {
	f := newFiller(env, call)
	header := http.Header{"Idempotency-Key": {call.Key}, "User-Agent": {"dray"}}
	if h.Method != http.MethodGet {
		header.Set("Content-Type", "application/json")
	}
	for name, text := range h.Headers {
		header.Set(name, f.fill(text, intoHeader))
	}
	var body []byte
	if h.Body != nil {
		body = []byte(f.fill(h.template, intoBody(header.Get("Content-Type"))))
	} else if h.Method != http.MethodGet {
		body = payloadOf(call)
	}
	if h.Secret != "" {
		signature := hmac.New(sha256.New, []byte(h.Secret))
		signature.Write(body)
		header.Set(h.SignatureHeader, "sha256="+hex.EncodeToString(signature.Sum(nil)))
	}
	request, err := http.NewRequestWithContext(ctx, h.Method, f.fill(h.URL, intoURL), bytes.NewReader(body))
	if err != nil {
		return nil, engine.Permanent(errors.Unwrap(err))
	}
	request.Header, request.Host = header, cmp.Or(header.Get("Host"), request.Host)
	return request, f.err
}

func (h *httpHook) Call(ctx context.Context, env *engine.Env, call *engine.HookCall) error {
	request, err := h.request(ctx, env, call)
	if err != nil {
		return err
	}
	reply, err := send(env, h.CAFile, request)
	switch {
	case err != nil || h.Expect == nil:
		return err
	case reply.unread != nil:
		return reply.unread
	case !meets(reply.body, h.Expect):
		return engine.Permanent(fmt.Errorf("%w, which lacks what expect asks for, %.200s", reply.quoted, h.Expect))
	}
	return nil
}

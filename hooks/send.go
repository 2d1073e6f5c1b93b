package hooks

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/httpquote"
	"github.com/dray-sync/dray/internal/httpretry"
)

const (
	maxReply     = 1 << 20
	maxRedirects = 5
)

// serverOf is all of an address that may be shown, since the rest may hold a token.
func serverOf(address *url.URL) string { return address.Scheme + "://" + address.Host }

// answer is a server's reply.
type answer struct {
	body       []byte
	retryAfter time.Duration
	// quoted shows it without the request's secrets. unread is set if its body broke off.
	quoted, unread error
}

// send fails unless the status is 2xx, and returns the answer even then.
func send(env *engine.Env, caFile string, request *http.Request) (answer, error) {
	config, err := env.Trust(caFile)
	if err != nil {
		return answer{}, err
	}
	server := serverOf(request.URL)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	client := &http.Client{CheckRedirect: redirect, Transport: httpquote.Transport{Transport: transport}}
	reply, err := client.Do(request)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return answer{}, engine.BadKey("caFile", "%s: %v", server, errors.Unwrap(err))
	} else if err != nil {
		return answer{}, fmt.Errorf("%s: %w", server, errors.Unwrap(err))
	}
	defer reply.Body.Close()
	a := answer{retryAfter: httpretry.After(reply)}
	if a.body, err = io.ReadAll(io.LimitReader(reply.Body, maxReply)); err != nil {
		a.unread = fmt.Errorf("%s: %w", server, err)
	}
	a.quoted = fmt.Errorf("%s answers %s", server, httpquote.Reply(reply, a.body, httpquote.Path(request.URL)...))
	switch code := reply.StatusCode; {
	case httpretry.Passing(code):
		return a, &engine.Outage{Err: a.quoted, Lasts: a.retryAfter}
	case code >= http.StatusMultipleChoices:
		return a, engine.Permanent(a.quoted)
	}
	return a, nil
}

// redirect keeps the job's headers to their own server, and refuses to lose the body on the way.
func redirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) > maxRedirects:
		return engine.Permanent(errors.New("it redirects too often: correct url"))
	case next.Method != first.Method && next.Response.StatusCode != http.StatusSeeOther:
		return engine.Permanent(fmt.Errorf("it answers %s, to %s://%s, which would drop the %s and its body: set url to where it leads",
			next.Response.Status, next.URL.Scheme, next.URL.Host, first.Method))
	case next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme:
		for name := range next.Header {
			if name != "Content-Type" && name != "Idempotency-Key" && name != "User-Agent" {
				next.Header.Del(name)
			}
		}
	}
	return nil
}

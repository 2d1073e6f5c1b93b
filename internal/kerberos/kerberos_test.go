package kerberos

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/internal/testserver/hadoop"
)

func TestAKDCThatStopsAfterTheLoginIsUnreachable(t *testing.T) {
	servers := testserver.NewPool()
	defer servers.Close()
	kdc := testserver.Shared(t, servers, "kdc", hadoop.StartKDC)
	keytab, err := kdc.AddUser("etl", time.Hour, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	login := &Login{Config: kdc.Config, Keytab: keytab, Principal: "etl"}
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	if err := login.Authorize(request, "HTTP/localhost"); err != nil || request.Header.Get("Authorization") == "" {
		t.Fatalf("got %v and the headers %q", err, request.Header)
	}
	if err := login.Authorize(request, "nobody/localhost"); err == nil || errors.Is(err, ErrUnreachable) {
		t.Errorf("an unknown service gives %v", err)
	}
	kdc.Stop()
	if err := login.Authorize(request, "HTTP/localhost"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("Authorize gives %v", err)
	}
	if _, _, err := login.NewContext("hive/localhost"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("NewContext gives %v", err)
	}
}

package connections

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if !engine.IsPermanent(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFleetEncrypts(t *testing.T) {
	shelf, ctx := messages.FolderShelf(t.TempDir()), t.Context()
	user := Store{Shared: true, WithShelf: func(_ context.Context, use func(messages.Shelf) error) error { return use(shelf) }}
	fleet, other := user, user
	fleet.Key, other.Key = strings.Repeat("a", ShortestKey), strings.Repeat("b", ShortestKey)
	given := Given{URL: "postgres://u:SECRET1@h/d?sslpassword=SECRET2"}

	_, err := user.Put(ctx, "dw", given)
	wantRefusal(t, err, "set DRAY_CONNECTION_KEY")
	_, err = user.Put(ctx, "referring", Given{URL: "postgres://u:${env:P}@h/d"})
	must(t, err)
	_, err = fleet.PublishKey(ctx)
	must(t, err)
	_, err = user.Put(ctx, "dw", given)
	must(t, err)
	if text, _ := shelf.Get(ctx, ShelfKey); strings.Contains(text, "SECRET") {
		t.Errorf("the shelf has %s", text)
	}
	if c, err := fleet.LookUp("dw", true); err != nil || c.Password != "SECRET1" || !strings.HasSuffix(c.URL, "=SECRET2") {
		t.Errorf("got %+v, %v", c, err)
	}
	_, err = user.LookUp("dw", true)
	wantRefusal(t, err, "has no key")
	_, err = other.LookUp("dw", true)
	wantRefusal(t, err, "another key")
	if unreadable, err := other.PublishKey(ctx); err != nil || !slices.Equal(unreadable, []string{"dw"}) {
		t.Errorf("another key cannot read %q, %v", unreadable, err)
	}

	must(t, shelf.Change(ctx, ShelfKey, func(old string) string { return strings.ReplaceAll(old, "//h/", "//elsewhere/") }))
	_, err = fleet.LookUp("dw", true)
	wantRefusal(t, err, "put the connection again")
}

func TestAnOutageIsNoRefusal(t *testing.T) {
	down := Store{WithShelf: func(context.Context, func(messages.Shelf) error) error { return errors.New("no answer") }}
	if _, err := down.LookUp("dw", true); err == nil || engine.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}

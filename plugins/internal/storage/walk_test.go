package storage

import (
	"context"
	"strings"
	"testing"
)

// doubledSlash lists the keys a/x and a//y as S3 does.
type doubledSlash struct{ Local }

func (doubledSlash) List(_ context.Context, dir string) ([]Info, error) {
	if dir == "/a" {
		return []Info{{Path: "/a/", Base: "a", Dir: true}, {Path: "/a/x", Base: "x"}}, nil
	}
	return []Info{{Path: "/a/x", Base: "x"}}, nil
}

func TestWalkRefusesAFolderWithNoName(t *testing.T) {
	found, err := Walk(t.Context(), doubledSlash{}, Info{Path: "/a", Dir: true}, func(Info) bool { return true }, nil)
	if err == nil || !strings.Contains(err.Error(), "/a//") {
		t.Fatalf("found %v, %v", found, err)
	}
}

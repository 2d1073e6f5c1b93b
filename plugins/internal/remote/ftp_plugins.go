package remote

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/lacking"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

type ftpReader struct {
	server
	Path              []string `json:"path" opts:"required,single,resolved" example:"[\"/in/*.csv\"]" help:"Files or folders, from /. * stands for any text within a name, and ? for one character."`
	MaxTraversalLevel int      `json:"maxTraversalLevel" default:"100" opts:"blank" help:"How many levels of folders a path may have, itself included. More fail the run."`
	SuccessOnNoFile   bool     `json:"successOnNoFile" default:"false" help:"Takes a path with no files for no rows, rather than for a mistake."`
	reading
}

var _ interface {
	engine.Copier
	engine.Frozen
	engine.Lister
} = (*ftpReader)(nil)

func (r *ftpReader) Validate() error {
	for i, given := range r.Path {
		if err := checkAbsolute(fmt.Sprintf("path[%d]", i), given); err != nil {
			return err
		}
	}
	if r.MaxTraversalLevel < 1 {
		return engine.BadKey("maxTraversalLevel", "must be at least 1")
	}
	return cmp.Or(r.validate(), r.from(origin{
		connect: r.connect, find: r.find,
		paths: &r.Path, pathKey: "path", mayBeEmpty: r.SuccessOnNoFile, emptyKey: "successOnNoFile",
	}))
}

func (r *ftpReader) find(ctx context.Context, store storage.Store, glob string, keep keeper) ([]storage.Info, error) {
	return findByGlob(ctx, store, glob, keep, r.MaxTraversalLevel)
}

func checkAbsolute(key, given string) error {
	if !path.IsAbs(strings.TrimSpace(given)) {
		return engine.BadKey(key, "%q must start with /", given)
	}
	return nil
}

type ftpWriter struct {
	server
	Path     string `json:"path" opts:"required,resolved" example:"\"/out\"" help:"The folder, from /. It is created if need be."`
	FileName string `json:"fileName" opts:"required,resolved" example:"\"rows\"" help:"Files are named fileName__<uuid>."`
	lacking.Refresh
	writing
}

var _ interface {
	engine.Committer
	engine.ReadBacker
	files.Receiver
} = (*ftpWriter)(nil)

func (w *ftpWriter) Validate() error {
	return cmp.Or(
		w.validate(), checkAbsolute("path", w.Path), files.CheckName(w.FileName),
		checkPlain("path", w.Path), checkPlain("fileName", w.FileName),
		w.into(w.connect, rooted(w.Path), w.FileName),
	)
}

// checkPlain refuses a name that no reader could ask for.
func checkPlain(key, name string) error {
	if strings.ContainsAny(name, wildcards+"\r\n") {
		return engine.BadKey(key, "must be a plain name, without *, ? or line breaks")
	}
	return nil
}

func (w *ftpWriter) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	back, err := w.readBack("ftpreader", inherit.KeysOf[server](), scope)
	if err != nil {
		return back, err
	}
	back.Parameter["path"] = path.Join(w.dir, w.Prefix+afterName(scope.Run))
	if w.IsOneFile() {
		back.Parameter["path"] = path.Join(w.dir, w.Prefix)
	}
	back.Parameter["successOnNoFile"] = true
	return back, nil
}

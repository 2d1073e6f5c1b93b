package icetable

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/dray-sync/dray/engine"
)

// pointer is a catalog that keeps only the location of a table's newest metadata file.
type pointer interface {
	// current fails with ErrNoTable.
	current(ctx context.Context) (location string, err error)
	// prepare creates the namespace if it is missing, and may add to a new table's properties. It returns the folder
	// for the namespace's tables, or "" if it has none.
	prepare(ctx context.Context, properties map[string]string) (folder string, err error)
	// register fails with ErrExists.
	register(ctx context.Context, t *Table) error
	// swap fails with ErrConflict.
	swap(ctx context.Context, base, next *Table) error
	list(ctx context.Context) ([]string, error)
}

// pointed writes the metadata files for such a catalog.
type pointed struct {
	pointer
	files *Files
}

func (pointed) close() {}

func (p pointed) load(ctx context.Context) (*Table, error) {
	location, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	for {
		t, err := p.read(ctx, location)
		if err == nil {
			return t, nil
		}
		// Commits that came meanwhile may have deleted the file.
		newer, again := p.current(ctx)
		if again != nil || newer == location {
			return nil, err
		}
		location = newer
	}
}

func (p pointed) read(ctx context.Context, location string) (*Table, error) {
	file, err := p.files.Open(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("read the table's metadata: %w", err)
	}
	defer file.Close()
	return readTable(location, file)
}

func (p pointed) create(ctx context.Context, d draft) (*Table, error) {
	_, err := p.current(ctx)
	if !errors.Is(err, ErrNoTable) {
		return nil, cmp.Or(err, ErrExists)
	}
	folder, err := p.prepare(ctx, d.properties)
	if err != nil {
		return nil, err
	}
	if d.location == "" {
		d.location, err = p.locationIn(folder)
		if err != nil {
			return nil, err
		}
	}
	text, err := newMetadata(d, time.Now())
	if err != nil {
		return nil, err
	}
	t, err := p.write(ctx, 0, text)
	if err != nil {
		return nil, err
	}
	err = p.register(ctx, t)
	if errors.Is(err, ErrExists) {
		p.discard(ctx, t.MetadataLocation)
	}
	return t, err
}

func (p pointed) locationIn(folder string) (string, error) {
	if folder == "" {
		return "", engine.BadKey("warehouse", "is required to create a table, since its namespace has no location")
	}
	table := p.files.keys.name()
	for _, part := range append([]string{table.table}, table.levels...) {
		if part == "." || part == ".." || strings.ContainsAny(part, `/\`) {
			return "", engine.BadKey("table", "%q cannot be a folder's name: give the table a location", part)
		}
	}
	if p.files.keys.kind() == hiveKind {
		table.table = strings.ToLower(table.table)
	}
	return strings.TrimRight(folder, "/") + "/" + table.table, nil
}

func (p pointed) commit(ctx context.Context, base *Table, change Change) (*Table, error) {
	text, dropped, err := nextMetadata(base, change, time.Now())
	if err != nil {
		return nil, err
	}
	next, err := p.write(ctx, versionOf(base.MetadataLocation)+1, text)
	if err != nil {
		return nil, err
	}
	err = p.swap(ctx, base, next)
	if errors.Is(err, ErrConflict) {
		p.discard(ctx, next.MetadataLocation)
	}
	if err == nil && next.flag("write.metadata.delete-after-commit.enabled") {
		p.discard(ctx, dropped...)
	}
	return next, err
}

// write stores a version of the metadata, which it has parsed first so that none is stored that cannot be read.
func (p pointed) write(ctx context.Context, version int, text []byte) (*Table, error) {
	t, err := parseTable("that is to be written", text)
	if err != nil {
		return nil, err
	}
	suffix := ".metadata.json"
	if strings.EqualFold(t.Properties["write.metadata.compression-codec"], "gzip") {
		suffix = ".gz" + suffix
		text = pack(text)
	}
	t.MetadataLocation = fmt.Sprintf("%s/%05d-%s%s", t.MetadataFolder(), version, uuid.NewString(), suffix)
	return t, p.files.Put(ctx, t.MetadataLocation, text)
}

func pack(text []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text) // A buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}

// discard removes metadata files that nothing needs. One that stays does no harm.
func (p pointed) discard(ctx context.Context, locations ...string) {
	for _, location := range locations {
		if !strings.Contains(path.Base(location), ".metadata.json") {
			continue
		}
		err := p.files.Remove(ctx, location)
		if err != nil {
			p.files.env.Warnf("an unused metadata file stays: %v", err)
		}
	}
}

// versionOf reads the number that starts a metadata file's name. As in Java, it is -1 if there is none.
func versionOf(location string) int {
	digits, _, _ := strings.Cut(path.Base(location), "-")
	version, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return -1
	}
	return int(version)
}

package icetable

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// restCatalog speaks Iceberg's REST protocol, in which the server writes the metadata files.
type restCatalog struct {
	*restClient
	name name
	// settings are the catalog's defaults, the job's properties and the catalog's overrides.
	settings map[string]string
	// namespaces is the path below which they are.
	namespaces string
}

// loaded is the catalog's answer about a table.
type loaded struct {
	MetadataLocation string            `json:"metadata-location"`
	Metadata         json.RawMessage   `json:"metadata"`
	Config           map[string]string `json:"config"`
	Credentials      []struct {
		Prefix string            `json:"prefix"`
		Config map[string]string `json:"config"`
	} `json:"storage-credentials"`
}

// object is a part of a request.
type object map[string]any

func (k *Keys) checkREST() error {
	u, err := url.Parse(k.Catalog)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return engine.BadKey("catalog", "is not an address such as https://catalog/api, without a login or a query")
	}
	if strings.EqualFold(k.CatalogProperties["rest.sigv4-enabled"], "true") {
		return engine.BadKey("catalogProperties", "Dray cannot sign a catalog's requests with SigV4: remove "+
			"rest.sigv4-enabled, and use token or credential")
	}
	switch strings.ToLower(k.CatalogProperties["rest.auth.type"]) {
	case "", "none", "oauth2":
		return nil
	}
	return engine.BadKey("catalogProperties", "rest.auth.type must be oauth2 or none, since Dray has no SigV4 or "+
		"other login: a fixed one can go in header.Authorization")
}

func connectREST(ctx context.Context, k *Keys, env *engine.Env) (*restCatalog, error) {
	client, err := newRESTClient(k, env)
	if err != nil {
		return nil, err
	}
	path := "/v1/config"
	warehouse := cmp.Or(k.Warehouse, k.CatalogProperties["warehouse"])
	if warehouse != "" {
		path += "?warehouse=" + escape(warehouse)
	}
	c := &restCatalog{restClient: client, name: k.name(), settings: map[string]string{}}
	var config struct{ Defaults, Overrides map[string]string }
	err = c.get(ctx, path, &config)
	if err != nil {
		c.close()
		status := statusOf(err)
		if status == http.StatusNotFound || status == http.StatusBadRequest {
			return nil, engine.BadKey("catalog", "%v: check warehouse, and that the address ends before /v1", err)
		}
		return nil, err
	}
	maps.Copy(c.settings, config.Defaults)
	maps.Copy(c.settings, k.CatalogProperties)
	maps.Copy(c.settings, config.Overrides)
	// A prefix comes escaped, and may have several parts.
	c.namespaces = strings.TrimSuffix("/v1/"+strings.Trim(c.settings["prefix"], "/"), "/") + "/namespaces"
	return c, nil
}

func (c *restCatalog) close() { c.client.CloseIdleConnections() }

func (c *restCatalog) namespacePath() string {
	var levels []string
	for _, level := range c.name.levels {
		levels = append(levels, escape(level))
	}
	return c.namespaces + "/" + strings.Join(levels, cmp.Or(c.settings["namespace-separator"], "%1F"))
}

func (c *restCatalog) tablePath() string {
	return c.namespacePath() + "/tables/" + escape(c.name.table)
}

func (c *restCatalog) load(ctx context.Context) (*Table, error) {
	var answer loaded
	err := c.get(ctx, c.tablePath(), &answer)
	if statusOf(err) == http.StatusNotFound {
		return nil, ErrNoTable
	}
	if err != nil {
		return nil, err
	}
	return parseTable(answer.MetadataLocation, answer.Metadata)
}

// storageSettings are those that the catalog hands out for the table's files.
func (c *restCatalog) storageSettings(ctx context.Context) (lent, error) {
	var answer loaded
	err := c.get(ctx, c.tablePath()+"?snapshots=refs", &answer)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return nil, err
	}
	common := maps.Clone(c.settings)
	maps.Copy(common, answer.Config)
	byPrefix := lent{"": common}
	for _, credential := range answer.Credentials {
		own := maps.Clone(common)
		maps.Copy(own, credential.Config)
		byPrefix[credential.Prefix] = own
	}
	return byPrefix, nil
}

func (c *restCatalog) create(ctx context.Context, d draft) (*Table, error) {
	err := c.makeNamespace(ctx)
	if err != nil {
		return nil, err
	}
	d.properties["format-version"] = strconv.Itoa(d.format)
	request := object{
		"name": c.name.table, "schema": d.schema, "partition-spec": d.spec, "properties": d.properties,
		"stage-create": false,
	}
	if d.location != "" {
		request["location"] = d.location
	}
	var answer loaded
	err = c.post(ctx, c.namespacePath()+"/tables", request, &answer)
	if statusOf(err) == http.StatusConflict {
		return nil, ErrExists
	}
	if err != nil {
		return nil, err
	}
	return parseTable(answer.MetadataLocation, answer.Metadata)
}

// makeNamespace also makes the parents, which some catalogs need and others refuse.
func (c *restCatalog) makeNamespace(ctx context.Context) error {
	err := c.get(ctx, c.namespacePath(), nil)
	if statusOf(err) == http.StatusForbidden {
		return nil // The right to create tables may come without the right to look.
	}
	if statusOf(err) != http.StatusNotFound {
		return err
	}
	for depth := range c.name.levels {
		err = c.post(ctx, c.namespaces, object{"namespace": c.name.levels[:depth+1], "properties": object{}}, nil)
	}
	// Another writer may have made it meanwhile.
	if err != nil && c.get(ctx, c.namespacePath(), nil) == nil {
		return nil
	}
	return err
}

func (c *restCatalog) commit(ctx context.Context, base *Table, change Change) (*Table, error) {
	request := object{
		"identifier":   object{"namespace": c.name.levels, "name": c.name.table},
		"requirements": requirements(base, change), "updates": updates(base, change),
	}
	var answer loaded
	err := c.post(ctx, c.tablePath(), request, &answer)
	status := statusOf(err)
	switch {
	case status == http.StatusConflict, status == http.StatusBadRequest && c.isOvertaken(ctx, base):
		return nil, fmt.Errorf("%w: %s", ErrConflict, err.Error())
	case err != nil:
		return nil, err
	}
	t, err := parseTable(answer.MetadataLocation, answer.Metadata)
	if err != nil {
		// The commit has happened, so this must not pass for a refusal.
		return nil, errors.New(err.Error())
	}
	return t, nil
}

// isOvertaken tells whether a commit to another branch has taken the sequence number. No requirement covers that,
// and Java's catalogs answer it as a bad request.
func (c *restCatalog) isOvertaken(ctx context.Context, base *Table) bool {
	now, err := c.load(ctx)
	return err == nil && now.LastSequenceNumber != base.LastSequenceNumber
}

// requirements are what the change was worked out from.
func requirements(base *Table, change Change) []object {
	main := object{"type": "assert-ref-snapshot-id", "ref": MainBranch, "snapshot-id": nil}
	if base.Current() != nil {
		main["snapshot-id"] = base.Current().ID
	}
	list := []object{
		main,
		{"type": "assert-current-schema-id", "current-schema-id": base.schemaID},
		{"type": "assert-default-spec-id", "default-spec-id": base.specID},
	}
	if base.UUID != "" {
		list = append(list, object{"type": "assert-table-uuid", "uuid": base.UUID})
	}
	if change.Schema != nil {
		list = append(list, object{
			"type": "assert-last-assigned-field-id", "last-assigned-field-id": base.LastColumnID,
		})
	}
	return list
}

func updates(base *Table, change Change) []object {
	const lastAdded = -1
	list := []object{}
	if schema := change.Schema; schema != nil {
		id := schema.ID
		if base.SchemaByID(id) == nil {
			id = lastAdded
			last := max(base.LastColumnID, schema.HighestFieldID())
			list = append(list, object{"action": "add-schema", "schema": schema, "last-column-id": last})
		}
		list = append(list, object{"action": "set-current-schema", "schema-id": id})
	}
	if change.Snapshot != nil {
		ref := object{"action": "set-snapshot-ref", "ref-name": MainBranch}
		for member, value := range base.mainAt(change.Snapshot.ID) {
			ref[member] = value
		}
		list = append(list, object{"action": "add-snapshot", "snapshot": change.Snapshot}, ref)
	}
	return list
}

package cosmos

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
)

// action is an HTTP method, or what its headers make of a POST to a feed.
type action string

const (
	get     action = http.MethodGet
	post    action = http.MethodPost
	put     action = http.MethodPut
	patch   action = http.MethodPatch
	remove  action = http.MethodDelete
	plan    action = "query plan"
	search  action = "query"
	batch   action = "batch"
	upsert  action = "upsert"
	changes action = "incremental feed"
)

type handler func(*request) error

type actions map[action]handler

const (
	databasePath  = "dbs/*"
	containerPath = databasePath + "/colls/*"
)

// routes maps the shape of a path, with * for each id, to what can be done there.
var routes = func() map[string]actions {
	table := map[string]actions{
		"":          {get: (*request).readAccount},
		"addresses": {get: func(*request) error { return fault.BadRequest(gatewayOnly) }},

		containerPath + "/docs": {
			get: (*request).queryDocuments, search: (*request).queryDocuments, plan: (*request).planQuery,
			post: writeDocument(engine.Create), upsert: writeDocument(engine.Upsert),
		},
		containerPath + "/docs/*": {
			get: (*request).readDocument, put: writeDocument(engine.Replace),
			patch: writeDocument(engine.Patch), remove: writeDocument(engine.Delete),
		},
		containerPath + "/pkranges":  {get: (*request).readKeyRanges, changes: (*request).readKeyRanges},
		containerPath + "/conflicts": {get: (*request).readConflicts, search: (*request).readConflicts},
	}
	for owner, kinds := range map[string][]catalog.Kind{
		"":                  {catalog.Databases},
		databasePath + "/":  {catalog.Containers},
		containerPath + "/": {catalog.Procedures, catalog.Triggers, catalog.Functions},
	} {
		for _, kind := range kinds {
			kindOf[kind.Segment()] = kind
			table[owner+kind.Segment()] = actions{
				get: (*request).queryResources, search: (*request).queryResources, post: (*request).createResource,
			}
			table[owner+kind.Segment()+"/*"] = actions{
				get: (*request).readResource, put: (*request).replaceResource, remove: (*request).deleteResource,
			}
		}
	}
	table[containerPath+"/sprocs/*"][post] = (*request).execute
	return table
}()

// kindOf maps path segments to the catalog's kinds.
var kindOf = map[string]catalog.Kind{}

const gatewayOnly = "Sprocket has no direct (TCP) mode. Set the client's connection mode to Gateway."

func (r *request) route() (handler, error) {
	shape := make([]byte, 0, 64)
	for i, segment := range r.link.Segments {
		if i > 0 {
			shape = append(shape, '/')
		}
		if i%2 == 1 || strings.Contains(segment, "/") {
			segment = "*"
		}
		shape = append(shape, segment...)
	}
	possible := routes[string(shape)]
	if possible == nil {
		return nil, fault.BadRequest("Sprocket serves nothing at the path %s.", fault.Quote(r.rawPath()))
	}
	r.action = r.decideAction()
	switch handle := possible[r.action]; {
	case handle != nil:
		return handle, nil
	case r.action != action(r.Method) && possible[action(r.Method)] != nil:
		return nil, fault.BadRequest("The %s that this request's headers ask for is not supported at %s.", r.action, shape)
	}
	var allowed []string
	for _, a := range slices.Sorted(maps.Keys(possible)) {
		if method := string(a); method == strings.ToUpper(method) {
			allowed = append(allowed, method)
		}
	}
	r.set("Allow", strings.Join(allowed, ", "))
	return nil, fault.New(http.StatusMethodNotAllowed, "This path takes %s, and not %s.", strings.Join(allowed, ", "), fault.Quote(r.Method))
}

func (r *request) decideAction() action {
	isFeed := len(r.link.Segments)%2 == 1
	switch {
	case isFeed && r.Method == http.MethodGet && r.header("A-Im") != "":
		return changes
	case !isFeed || r.Method != http.MethodPost:
		return action(r.Method)
	case r.flag("X-Ms-Cosmos-Is-Query-Plan-Request"):
		return plan
	case r.flag("X-Ms-Documentdb-Isquery") || r.hasContentType("application/query+json") || r.hasContentType(sqlContentType):
		return search
	case r.flag("X-Ms-Cosmos-Is-Batch-Request"):
		return batch
	case r.flag("X-Ms-Documentdb-Is-Upsert"):
		return upsert
	}
	return post
}

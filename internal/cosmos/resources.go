package cosmos

import (
	"net/http"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/query"
	"github.com/sprocketdb/sprocket/internal/sql"
)

// keyRequiredFrom is the protocol version from which a container needs a partition key.
const keyRequiredFrom = "2018-12-31"

// path returns the resource that the link names, or the owner of the feed, and the
// kind of that resource or of the feed's.
func (r *request) path() (catalog.Path, catalog.Kind) {
	path, segments := catalog.Path{ByRID: r.link.ByRID}, r.link.Segments
	for i := 0; i+1 < len(segments); i += 2 {
		path = path.Child(kindOf[segments[i]], segments[i+1])
	}
	return path, kindOf[segments[(len(segments)-1)&^1]]
}

// visitContainer adds the headers of the container that the path names or lies in.
func (r *request) visitContainer(fn func(*engine.Collection) error) error {
	target, err := r.target()
	if err != nil {
		return err
	}
	receipt, err := r.door.Items.Engine.View(r.Context(), target, func(c *engine.Collection) error {
		if fn == nil {
			return nil
		}
		return fn(c)
	})
	r.note(receipt)
	return err
}

// enter prepares a request on the catalog.
func (r *request) enter() (catalog.Path, catalog.Kind, error) {
	path, kind := r.path()
	if kind.IsScript() {
		return path, kind, r.visitContainer(nil)
	}
	return path, kind, nil
}

func (r *request) readResource() error {
	path, kind, err := r.enter()
	if err != nil {
		return err
	}
	found, err := r.door.Catalog.Read(r.Context(), path)
	if err == nil && kind == catalog.Containers && r.wantsUsage() {
		err = r.visitContainer(nil)
	}
	if err != nil {
		return err
	}
	return r.replyResource(http.StatusOK, found.ETag, found.Body.JSON())
}

func (r *request) createResource() error {
	return r.saveResource(http.StatusCreated, func(owner catalog.Path, kind catalog.Kind, in catalog.Input) (*catalog.Resource, error) {
		return r.door.Catalog.Create(r.Context(), owner, kind, in)
	})
}

func (r *request) replaceResource() error {
	return r.saveResource(http.StatusOK, func(path catalog.Path, _ catalog.Kind, in catalog.Input) (*catalog.Resource, error) {
		return r.door.Catalog.Replace(r.Context(), path, in)
	})
}

func (r *request) saveResource(status int, save func(catalog.Path, catalog.Kind, catalog.Input) (*catalog.Resource, error)) error {
	path, kind, err := r.enter()
	if err != nil {
		return err
	}
	version := r.header("X-Ms-Version")
	in := catalog.Input{IfMatch: r.header("If-Match"), OldClient: version != "" && version < keyRequiredFrom}
	if in.Body, err = engine.ParseBody(r.body); err != nil {
		return err
	}
	var warning string
	if kind == catalog.Containers {
		err = query.CheckContainer(in.Body)
	} else if kind.IsScript() && in.Body.Get("body").Str() != "" {
		warning, err = r.door.Items.Pool.Compile(r.Context(), catalog.Draft(kind, in.Body))
	}
	if err != nil {
		return err
	}
	saved, err := save(path, kind, in)
	if err != nil {
		return err
	}
	if warning != "" {
		r.set("x-sprocket-warning", r.escapeHeader(warning, printable))
	}
	return r.replyResource(status, saved.ETag, saved.Body.JSON())
}

func (r *request) deleteResource() error {
	path, _, err := r.enter()
	if err == nil {
		err = r.door.Catalog.Delete(r.Context(), path, r.header("If-Match"))
	}
	if err != nil {
		return err
	}
	return r.reply(http.StatusNoContent)
}

func (r *request) queryResources() error {
	owner, kind, err := r.enter()
	if err != nil {
		return err
	}
	var page sql.Page
	var ownerRID string
	err = r.door.Catalog.List(r.Context(), owner, kind, func(feed catalog.Feed) (err error) {
		ownerRID = feed.Owner.RID.String()
		page, err = r.readPage(query.Resources(feed))
		return err
	})
	if err != nil {
		return err
	}
	return r.replyFeed(ownerRID, kind.Array(), page)
}

// readPage runs the request's query on a feed of something other than documents.
func (r *request) readPage(feed query.Numbered) (page sql.Page, err error) {
	spec, paging, err := r.queryAndPaging()
	if err != nil {
		return page, err
	}
	statement, err := r.door.Items.Queries.Prepare(nil, spec)
	if err != nil {
		return page, err
	}
	page, err = statement.RunFeed(r.Context(), feed, paging)
	r.charge = query.Charge(page, paging)
	return page, err
}

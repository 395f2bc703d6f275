// Package catalog keeps the definitions: databases, containers and scripts.
//
// Every change to a database or anything in it raises that database's version.
// Containers are cached with the version that they were read at, and a
// transaction confirms it beside its first read, so a change counts from the
// next request on. What the package returns is immutable and safe to share.
package catalog

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/rid"
	"github.com/sprocketdb/sprocket/internal/value"
	"github.com/sprocketdb/sprocket/storage"
)

// MaxIDLength is the most characters in the id of a database, container or script.
const MaxIDLength = 255

// The cache holds at most this many containers, and about this many bytes of definitions and scripts.
const (
	cachedContainers = 4096
	cachedBytes      = 256 << 20
)

// Catalog reads and changes definitions. It is safe for concurrent use.
type Catalog struct {
	store  storage.Store
	now    func() time.Time
	cache  *lru.Cache[Ref, *Container]
	adding sync.Mutex
	cached atomic.Int64 // bytes
}

// New returns the catalog that store holds.
func New(store storage.Store, now func() time.Time) *Catalog {
	c := &Catalog{store: store, now: now}
	c.cache, _ = lru.NewWithEvict(cachedContainers, func(_ Ref, old *Container) { c.cached.Add(-old.size) }) // the size is valid
	return c
}

// Path leads from the account to a resource. With no steps it names the account.
type Path struct {
	ByRID bool // the steps hold _rids, not ids
	Steps []Step
}

// Step is one level of a Path.
type Step struct {
	Kind Kind
	ID   string
}

// Child returns the path one level down.
func (p Path) Child(kind Kind, id string) Path {
	return Path{p.ByRID, append(slices.Clip(p.Steps), Step{kind, id})}
}

// resolve returns the resources along a path, starting with the account. If a
// missing one owns what the request is about, the error says so by its substatus.
func resolve(r storage.Reader, path Path, isOwner bool) ([]*Resource, error) {
	chain := []*Resource{account}
	for i, step := range path.Steps {
		found, err := find(r, chain[i], step, path.ByRID)
		if err != nil {
			return nil, err
		}
		if found == nil {
			missing := fault.NotFound(step.Kind.String(), step.ID)
			if isOwner || i < len(path.Steps)-1 {
				missing.Substatus = fault.SubOwnerMissing
			}
			return nil, missing
		}
		chain = append(chain, found)
	}
	return chain, nil
}

// Read returns one resource.
func (c *Catalog) Read(ctx context.Context, path Path) (found *Resource, err error) {
	err = c.store.View(ctx, func(r storage.Reader) error {
		chain, err := resolve(r, path, false)
		if err == nil {
			found = chain[len(chain)-1]
		}
		return err
	})
	return found, err
}

// List calls fn with the resources of one kind under owner, as of one moment.
func (c *Catalog) List(ctx context.Context, owner Path, kind Kind, fn func(Feed) error) error {
	return c.store.View(ctx, func(r storage.Reader) error {
		chain, err := resolve(r, owner, true)
		if err != nil {
			return err
		}
		return fn(Feed{r, chain[len(chain)-1], kind})
	})
}

// Input is a definition as a client sent it.
type Input struct {
	Body    value.Value
	IfMatch string
	// OldClient is set for clients from before containers needed a partition key.
	OldClient bool
}

// change is one create, replace or delete in progress.
type change struct {
	Input
	ctx     context.Context
	catalog *Catalog
	tx      storage.Txn
	now     int64
	owners  []*Resource // from the account down
	old     *Resource   // nil for a create
	state   value.Value // what the catalog keeps about the resource for itself
}

func (ch *change) owner() *Resource { return ch.owners[len(ch.owners)-1] }

// change runs fn on a resource or, if isOwner, on a new one below it.
func (c *Catalog) change(ctx context.Context, path Path, isOwner bool, in Input, fn func(*change) (*Resource, error)) (result *Resource, err error) {
	_, err = c.store.Update(ctx, func(tx storage.Txn) error {
		chain, err := resolve(tx, path, isOwner)
		if err != nil {
			return err
		}
		ch := &change{Input: in, ctx: ctx, catalog: c, tx: tx, now: c.now().Unix(), owners: chain}
		if len(chain) > 1 {
			if err := raiseVersion(tx, chain[1].RID); err != nil {
				return err
			}
		}
		if !isOwner {
			ch.owners, ch.old = chain[:len(chain)-1], chain[len(chain)-1]
			ch.state = ch.old.state
			if err := fault.CheckETag(in.IfMatch, ch.old.ETag); err != nil {
				return err
			}
		}
		result, err = fn(ch)
		return err
	})
	return result, err
}

// Create adds a resource under owner.
func (c *Catalog) Create(ctx context.Context, owner Path, kind Kind, in Input) (*Resource, error) {
	return c.change(ctx, owner, true, in, func(ch *change) (*Resource, error) { return ch.save(kind) })
}

// Replace swaps a resource's whole definition.
func (c *Catalog) Replace(ctx context.Context, path Path, in Input) (*Resource, error) {
	return c.change(ctx, path, false, in, func(ch *change) (*Resource, error) { return ch.save(ch.old.Kind) })
}

// Delete removes a resource and everything beneath it.
func (c *Catalog) Delete(ctx context.Context, path Path, ifMatch string) error {
	_, err := c.change(ctx, path, false, Input{IfMatch: ifMatch}, func(ch *change) (*Resource, error) {
		return nil, remove(ch.tx, ch.old)
	})
	return err
}

func (ch *change) save(kind Kind) (*Resource, error) {
	id, err := definedID(kind, ch.Body)
	if err != nil {
		return nil, err
	}
	if ch.old != nil && id != ch.old.ID {
		return nil, fault.BadRequest("A replace cannot change the id of the %s %s.", kind, fault.Quote(ch.old.ID))
	}
	definition, err := kind.rules().define(ch)
	if err != nil {
		return nil, err
	}
	var number rid.ID
	if ch.old != nil {
		number = ch.old.RID
	} else if number, err = ch.claim(kind, id); err != nil {
		return nil, err
	}
	saved := newResource(kind, ch.owner(), number, definition, ch.state, ch.now)
	ch.tx.Put(recordKey(kind, number), saved.encode(), 0)
	if kind == Containers {
		markUpkeep(ch.tx, saved)
	}
	return saved, nil
}

// claim reserves an id for a new resource and returns its _rid.
func (ch *change) claim(kind Kind, id string) (rid.ID, error) {
	key := nameKey(kind, ch.owner().RID, id)
	taken, err := ch.tx.Get(key)
	if err != nil {
		return "", err
	}
	if taken != nil {
		return "", fault.Exists(kind.String(), id)
	}
	if kind.IsScript() {
		if err := ch.checkRoom(kind); err != nil {
			return "", err
		}
	}
	number, err := ch.newRID(kind)
	ch.tx.Put(key, []byte(number), 0)
	return number, err
}

func remove(tx storage.Txn, r *Resource) error {
	if r.Kind == Databases {
		containers, err := Feed{tx, r, Containers}.all()
		if err != nil {
			return err
		}
		for _, container := range containers {
			dropData(tx, container.RID)
		}
	}
	if r.Kind == Containers {
		dropData(tx, r.RID)
	}
	if len(r.RID) == rid.DatabaseSize || len(r.RID) == rid.ContainerSize {
		below := storage.Prefix(append([]byte{catalogSpace}, r.RID...))
		tx.DropRange(below.Start, below.End)
	}
	tx.Delete(nameKey(r.Kind, parentOf(r.RID), r.ID), 0)
	tx.Delete(recordKey(r.Kind, r.RID), 0)
	return nil
}

func dropData(tx storage.Txn, container rid.ID) {
	data := storage.Prefix(dataPrefix(container))
	tx.DropRange(data.Start, data.End)
	tx.Delete(recordKey(Containers, container), 0) // conflicts with the container's writers
	tx.Delete(upkeepKey(container), storage.Derived)
}

func definedID(kind Kind, body value.Value) (string, error) {
	if body.Kind() != value.Object {
		return "", fault.BadRequest("The definition of a %s must be a JSON object.", kind)
	}
	if err := require(body, append([]string{"id"}, kind.rules().required...)...); err != nil {
		return "", err
	}
	id := body.Get("id").Str()
	if utf8.RuneCountInString(id) > MaxIDLength {
		return "", fault.BadRequest("The id of a %s may have at most %d characters.", kind, MaxIDLength)
	}
	return id, CheckID(id)
}

// CheckID refuses the characters that no id may hold.
func CheckID(id string) error {
	for i := range len(id) {
		if id[i] == '/' || id[i] == '\\' {
			return fault.BadRequest(`The id %s holds '/' or '\', which an id may not.`, fault.Quote(id))
		}
	}
	return nil
}

// require checks that each property is a string that is not empty.
func require(body value.Value, names ...string) error {
	missing := ""
	for _, name := range names {
		switch v := body.Get(name); {
		case v.Kind() > value.Null && v.Kind() != value.String:
			return fault.BadRequest("The property '%s' must be a string, not %s.", name, v.Kind())
		case v.Str() == "":
			missing += name + "; "
		}
	}
	if missing != "" {
		return MissingProperties(missing)
	}
	return nil
}

// MissingProperties is the service's error for a list of names, each followed by "; ".
func MissingProperties(list string) error {
	return fault.New(http.StatusBadRequest,
		"The input content is invalid because the required properties - '%s' - are missing", list)
}

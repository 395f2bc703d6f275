package engine

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/index"
	"github.com/sprocketdb/sprocket/internal/value"
	"github.com/sprocketdb/sprocket/storage"
)

// Directive is a write's say in whether its document is indexed. It is stored with the document.
type Directive uint8

// The directives.
const (
	IndexByPolicy Directive = iota
	IndexInclude
	IndexExclude
)

// ParseDirective reads a directive as headers and scripts give it.
func ParseDirective(text string) (Directive, error) {
	at := slices.Index([]string{"default", "include", "exclude"}, strings.ToLower(text))
	if at < 0 && text != "" {
		return 0, fault.BadRequest("The indexing directive %s is none of default, include and exclude.", fault.Quote(text))
	}
	return Directive(max(at, 0)), nil
}

// indexed returns a document's content if that is to have entries, and else undefined.
func (c *Collection) indexed(d *Document) value.Value {
	if d == nil || d.directive == IndexExclude || d.directive == IndexByPolicy && !c.Index.Automatic {
		return value.Value{}
	}
	if content := d.Value(); index.Fits(content, len(d.JSON)) {
		return content
	}
	return value.Value{}
}

var unindexedEntry = binary.BigEndian.AppendUint64(nil, uint64(index.Unindexed))

// swapIndex writes the entries in which two versions of a document differ. If the
// old one is from before the policy, a rebuild may or may not have reached it, so
// the new one is indexed in full.
func (c *Collection) swapIndex(old, d *Document) {
	if c.Index == nil {
		return
	}
	either := cmp.Or(d, old)
	partitionKey := []byte(c.partitionOf(either))
	stale := old != nil && old.generation != c.IndexGeneration
	_, rebuiltUpTo := parseRebuild(c.rebuild)
	wasCounted, growth := !stale || c.rebuild == nil || old.Address < rebuiltUpTo, 0
	change := func(entry []byte, was, is bool) {
		key := binary.BigEndian.AppendUint64(append(c.key(tagIndex, len(entry)+8), entry...), either.Number)
		if is {
			c.tx.Put(key, partitionKey, storage.Derived)
			growth += len(key) + len(partitionKey)
		} else {
			c.tx.Delete(key, storage.Derived)
		}
		if was && wasCounted {
			growth -= len(key) + len(partitionKey)
		}
	}
	before, after := c.indexed(old), c.indexed(d)
	c.Index.Diff(before, after, stale, change)
	if was, is := old != nil && !before.Defined(), d != nil && !after.Defined(); was || is {
		change(unindexedEntry, was, is)
		c.tx.Put(c.key(tagHasUnindexed, 0), nil, storage.Derived)
	}
	c.tx.Add(c.key(tagIndex, 0), int64(growth))
}

// IndexState is what a query must know before it uses the index.
type IndexState struct {
	Ready        bool  // there is an index, and no rebuild under way
	HasUnindexed bool  // the list index.Unindexed may hold documents
	Stored       int64 // documents, expired ones included
}

// IndexState reads the state of the container's index.
func (c *Collection) IndexState() (IndexState, error) {
	if err := c.Begin(); err != nil || c.Index == nil {
		return IndexState{}, err
	}
	values, err := c.reader.GetMany(c.key(tagCount, 0), c.key(tagHasUnindexed, 0))
	if err != nil {
		return IndexState{}, err
	}
	return IndexState{Ready: c.rebuild == nil, HasUnindexed: values[1] != nil, Stored: storage.Count(values[0])}, nil
}

// Entries visits a range of the index, which lists expired documents too. Each entry
// has a value's key, a document's number, and the start of its address.
func (c *Collection) Entries(r index.Range, fn func(key []byte, number uint64, address []byte) (more bool, err error)) error {
	prefix := c.numberedKey(tagIndex, uint64(r.List))
	if r.List == index.Everything {
		prefix = c.key(tagNumber, 0)
	}
	within := storage.Range{Start: slices.Concat(prefix, r.Low), Reverse: r.Reverse, Limit: r.Limit}
	if within.End = slices.Concat(prefix, r.High); r.High == nil {
		within.End = index.After(prefix)
	}
	return c.scan(within, func(key, address []byte) (bool, error) {
		end := len(key) - 8
		return fn(key[len(prefix):end], binary.BigEndian.Uint64(key[end:]), address)
	})
}

// IsIndexed reports whether a document has entries, in an index that is ready.
func (c *Collection) IsIndexed(d *Document) bool { return c.indexed(d).Defined() }

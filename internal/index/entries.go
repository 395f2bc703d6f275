package index

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/sprocketdb/sprocket/internal/value"
)

const (
	// MaxKeySize is the length at which an entry's key is cut.
	MaxKeySize = 160
	// MaxValues is how many values a document may hold and still be indexed. It
	// bounds the cost of one write.
	MaxValues = 10000
)

// Cut returns as much of a key as an entry holds.
func Cut(key []byte) []byte { return key[:min(len(key), MaxKeySize)] }

// IsMarker reports whether a key is that of an array or object, of which a path's entry keeps one byte.
func IsMarker(key []byte) bool { return len(key) > 0 && key[0] >= value.Array.KeyTag() }

// Fits reports whether a document, of so many bytes, holds at most MaxValues values.
func Fits(document value.Value, size int) bool {
	return size < 2*MaxValues || countDown(document, MaxValues+1) >= 0
}

func countDown(v value.Value, left int) int {
	left--
	for item := range v.Items() {
		if left = countDown(item, left); left < 0 {
			return left
		}
	}
	for _, member := range v.Members() {
		if left = countDown(member, left); left < 0 {
			return left
		}
	}
	return left
}

// entries collects entries in one buffer.
type entries struct {
	buffer []byte
	list   [][]byte
}

func (e *entries) add(id ID, write func(dst []byte) []byte) {
	start := len(e.buffer)
	e.buffer = write(binary.BigEndian.AppendUint64(e.buffer, uint64(id)))
	e.buffer = e.buffer[:min(len(e.buffer), start+8+MaxKeySize)]
	e.list = append(e.list, e.buffer[start:])
}

func (e *entries) walk(v value.Value, parent ID, s Step, at place, inArray bool) {
	if at = at.step(s); at.node == nil && !at.inherited {
		return
	}
	id := parent.step(s)
	switch inArray = inArray || s.Each; {
	case !at.covered():
	case v.Kind() < value.Array:
		e.add(id, v.AppendKey)
	case !inArray:
		e.add(id, func(dst []byte) []byte { return append(dst, v.Kind().KeyTag()) })
	}
	for item := range v.Items() {
		e.walk(item, id, Step{Each: true}, at, inArray)
	}
	for name, member := range v.Members() {
		e.walk(member, id, Step{Name: name}, at, inArray)
	}
}

// collect adds the entries of some top-level properties, and the composite ones of their document.
func (p *Policy) collect(document value.Value, members []value.Member) [][]byte {
	var e entries
	for _, m := range members {
		e.walk(m.Value, 0, Step{Name: m.Name}, p.top(), false)
	}
	for i := 0; i < len(p.Composites) && document.Defined(); i++ {
		e.add(p.Composites[i].ID, func(dst []byte) []byte {
			for _, column := range p.Composites[i].Columns {
				start := len(dst)
				if dst = column.Path.In(document).AppendKey(dst); column.Descending {
					value.Invert(dst[start:])
				}
			}
			return dst
		})
	}
	slices.SortFunc(e.list, bytes.Compare)
	return slices.CompactFunc(e.list, bytes.Equal)
}

// Diff calls change for each entry that only one of two versions of a document has.
// Either may be undefined. If the old version's entries may never have been written,
// set all, and each of the new version's is added.
func (p *Policy) Diff(old, updated value.Value, all bool, change func(entry []byte, was, is bool)) {
	oldMembers, newMembers := membersOf(old), membersOf(updated)
	if !all {
		oldMembers, newMembers = withoutShared(oldMembers, newMembers)
	}
	before, after := p.collect(old, oldMembers), p.collect(updated, newMembers)
	for _, entry := range before {
		if _, stays := slices.BinarySearchFunc(after, entry, bytes.Compare); !stays {
			change(entry, true, false)
		}
	}
	for _, entry := range after {
		if _, had := slices.BinarySearchFunc(before, entry, bytes.Compare); all || !had {
			change(entry, had, true)
		}
	}
}

func membersOf(document value.Value) []value.Member {
	if !document.Defined() {
		return nil
	}
	members := make([]value.Member, 0, 32)
	for name, member := range document.Members() {
		members = append(members, value.Member{Name: name, Value: member})
	}
	return members
}

// withoutShared drops the properties that are the same, and in the same place, in both lists.
func withoutShared(a, b []value.Member) (restOfA, restOfB []value.Member) {
	restOfA, restOfB = a[:0], b[:0]
	both := min(len(a), len(b))
	for i := range both {
		if a[i].Name != b[i].Name || !value.Identical(a[i].Value, b[i].Value) {
			restOfA, restOfB = append(restOfA, a[i]), append(restOfB, b[i])
		}
	}
	return append(restOfA, a[both:]...), append(restOfB, b[both:]...)
}

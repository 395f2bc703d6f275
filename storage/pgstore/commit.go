package pgstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sprocketdb/sprocket/storage"
)

const (
	// statementBytes ends one statement's arrays.
	statementBytes = 8 << 20
	// A commit may leave its locks idle for so long, and take tripTimeout, plus timePerByte of its size.
	idleTimeout = 10 * time.Second
	timePerByte = 4 * time.Microsecond
	// dropTimeout is for a commit that drops a range, whose size nobody knows.
	dropTimeout = time.Hour
)

var errTooOld = fmt.Errorf("a transaction on this store may take at most %s", versionLife/2)

// groupCommit is one transaction of the database. Its members are judged in order, each as if those before it had committed.
type groupCommit struct {
	*link
	members []*proposal
	extra   time.Duration // that its size allows

	versions map[string]int64 // of the locked keys
	counters map[string]int64
	claims   map[string]int64
	stamp    int64 // the version that it gives
	stamped  []string
	dropped  []storage.Range
	writes   map[string][]byte // nil deletes
}

// commit gives each member its stamps or its error. It takes two round trips, on the first member's connection.
func (b *backend) commit(members []*proposal) {
	g := &groupCommit{
		link: &members[0].base.link, members: members, stamp: rand.Int64() | 1,
		versions: map[string]int64{}, counters: map[string]int64{}, claims: map[string]int64{}, writes: map[string][]byte{},
	}
	defer g.close()
	err := g.lock()
	var winners []*proposal
	for _, p := range members {
		if p.err = err; err == nil {
			p.stamps, p.err = g.admit(p)
		}
		if p.err == nil {
			winners = append(winners, p)
		}
	}
	if len(winners) == 0 {
		return
	}
	if err = g.write(); err == nil {
		b.groups.Add(1)
		b.commits.Add(uint64(len(winners)))
	}
	for _, p := range winners {
		p.err = err
	}
}

// lock takes its locks, and then sees what the last holder of each has committed.
func (g *groupCommit) lock() error {
	var written, checked, counters []string
	for _, p := range g.members {
		written, checked, counters = append(written, p.changes.Written()...), append(checked, p.changes.Checked()...), append(counters, p.changes.Counters()...)
		g.extra += time.Duration(p.changes.Size()) * timePerByte
	}
	keys, own := sorted(written, checked, counters), sorted(written, counters)
	first, stillReading := g.members[0], g.conn != nil
	err := g.send(context.Background(), tripTimeout+g.extra, func(batch *pgx.Batch) {
		if stillReading {
			first.base.finish(batch, first.changes)
		}
		batch.Queue(sqlBegin)
		batch.Queue(sqlBoundIdle, strconv.FormatInt((idleTimeout+g.extra).Milliseconds(), 10))
		batch.Queue(sqlAddLocks, keys)
		if len(own) <= maxClaimed {
			each(batch, func(key []byte, since int64) { g.claims[string(key)] = since }, sqlClaims, own)
		}
		g.queueLocks(batch, keys, own)
		each(batch, func(key, value []byte) { g.counters[string(key)] = storage.Count(value) }, sqlGet, sorted(counters), math.MaxInt32)
	})
	if err == nil && len(g.versions) < len(keys) { // a row was forgotten just before it could be locked
		return storage.ErrConflict
	}
	return g.explain(context.Background(), err)
}

// queueLocks locks in one order, so that commits do not deadlock. It shares the keys that it only
// checks. The order is from the highest down, since sharers can overtake a writer that waits: this way
// a container's writers share its definition only once they have its counter, and so one at a time.
func (g *groupCommit) queueLocks(batch *pgx.Batch, keys, own [][]byte) {
	statementFor := func(key []byte) string {
		if _, exclusive := slices.BinarySearchFunc(own, key, bytes.Compare); exclusive {
			return sqlLock
		}
		return sqlShare
	}
	for len(keys) > 0 {
		from, sql := len(keys)-1, statementFor(keys[len(keys)-1])
		for from > 0 && statementFor(keys[from-1]) == sql {
			from--
		}
		each(batch, func(key []byte, version int64) { g.versions[string(key)] = version }, sql, keys[from:])
		keys = keys[:from]
	}
}

// admit adds a member's writes, unless it has lost.
func (g *groupCommit) admit(p *proposal) (storage.Stamps, error) {
	changed := func(key string) bool { return g.versions[key] != 0 && g.versions[key] != p.base.versions[key] }
	claimed := func(key string) bool { return g.claims[key] != 0 && g.claims[key] < p.changes.Since.UnixMicro() }
	switch {
	case slices.ContainsFunc(p.changes.Written(), claimed):
		p.gaveWay = true
		return nil, storage.ErrConflict
	case p.base.taken.IsZero(): // it has read nothing
	case time.Since(p.base.taken) > versionLife/2:
		return nil, errTooOld
	case slices.ContainsFunc(p.changes.Written(), changed) || slices.ContainsFunc(p.changes.Checked(), changed):
		return nil, storage.ErrConflict
	}
	for _, key := range p.changes.Written() {
		g.versions[key] = g.stamp
	}
	g.stamped, g.dropped = append(g.stamped, p.changes.Written()...), append(g.dropped, p.changes.Dropped()...)
	return p.changes.Settle(func(key []byte, delta int64, fresh bool) (int64, error) {
		if fresh {
			g.counters[string(key)] = 0
		}
		g.counters[string(key)] += delta
		return g.counters[string(key)], nil
	}, func(key, value []byte) error {
		g.writes[string(key)] = bytes.Clone(value)
		return nil
	})
}

func (g *groupCommit) write() error {
	limit := tripTimeout + g.extra
	if len(g.dropped) > 0 {
		limit += dropTimeout
	}
	reachedCommit := false
	err := g.send(context.Background(), limit, func(batch *pgx.Batch) {
		for _, r := range g.dropped {
			batch.Queue(sqlDrop, r.Start, r.End)
		}
		g.queueWrites(batch)
		batch.Queue(sqlStamp, sorted(g.stamped), g.stamp).Exec(func(pgconn.CommandTag) error {
			reachedCommit = true
			return nil
		})
		batch.Queue(sqlCommit)
	})
	refused := codeOf(err) != "" && !reachedCommit // the database itself has said that an earlier statement failed
	if err == nil || refused || slices.Contains(lostToAnother, codeOf(err)) {
		return g.explain(context.Background(), err)
	}
	return errors.Join(storage.ErrCommitUnknown, g.backend.unavailable(err))
}

func (g *groupCommit) queueWrites(batch *pgx.Batch) {
	var deleted, keys, values [][]byte
	size := 0
	flush := func() {
		if len(deleted) > 0 {
			batch.Queue(sqlDelete, deleted)
		}
		if len(keys) > 0 {
			batch.Queue(sqlPut, keys, values)
		}
		deleted, keys, values, size = nil, nil, nil, 0
	}
	for _, key := range slices.SortedFunc(maps.Keys(g.writes), cmp.Compare) {
		if value := g.writes[key]; value == nil {
			deleted = append(deleted, []byte(key))
		} else {
			keys, values = append(keys, []byte(key)), append(values, value)
		}
		if size += len(key) + len(g.writes[key]); size > statementBytes {
			flush()
		}
	}
	flush()
}

package pgstore

import (
	"context"

	"github.com/sprocketdb/sprocket/storage"
	"github.com/sprocketdb/sprocket/storage/internal/optimistic"
)

// Commits that share a counter would queue for its lock, each holding it for a round trip and
// a sync. So they queue here instead, in the counter's lane, and all that have gathered
// behind one commit go together in the next. A large commit goes alone.
const (
	maxGroup      = 64
	maxMemberSize = 256 << 10
)

// proposal is one transaction that wants to commit.
type proposal struct {
	base    *snapshot
	changes *optimistic.Changes
	turn    chan []*proposal // the group that it is to lead, or nil once another has committed it

	stamps storage.Stamps
	err    error
}

// Commit does not heed ctx once it has begun, since breaking off would leave the outcome unknown.
func (b *backend) Commit(ctx context.Context, base optimistic.Snapshot, changes *optimistic.Changes) (storage.Stamps, optimistic.Mark, error) {
	if base == nil {
		base, _ = b.Snapshot(ctx, optimistic.Updating) // it cannot fail
	}
	p := &proposal{base: base.(*snapshot), changes: changes, turn: make(chan []*proposal, 1)}
	switch counters := changes.Counters(); {
	case p.base.err != nil:
		return nil, 0, p.base.err
	case len(counters) == 0 || len(changes.Dropped()) > 0 || changes.Size() > maxMemberSize:
		b.commit([]*proposal{p})
	default:
		b.commitIn(counters[0], p)
	}
	return p.stamps, 0, p.err
}

func (b *backend) commitIn(lane string, p *proposal) {
	group := []*proposal{p}
	if !b.enter(lane, nil) {
		if p.err = p.base.Rest(p.changes); p.err != nil { // nobody waits while holding a connection
			return
		}
		if !b.enter(lane, p) {
			if group = <-p.turn; group == nil {
				return
			}
		}
	}
	defer func() {
		b.leave(lane)
		for _, member := range group[1:] {
			member.turn <- nil
		}
	}()
	b.commit(group)
}

// enter takes a lane if it is free. Otherwise waiter, unless it is nil, joins the queue.
func (b *backend) enter(lane string, waiter *proposal) (taken bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	queue, busy := b.lanes[lane]
	if busy && waiter != nil {
		queue = append(queue, waiter)
	}
	b.lanes[lane] = queue
	return !busy
}

// leave hands a lane to the next group.
func (b *backend) leave(lane string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	queue := b.lanes[lane]
	if len(queue) == 0 {
		delete(b.lanes, lane)
		return
	}
	size := min(len(queue), maxGroup)
	b.lanes[lane] = queue[size:]
	queue[0].turn <- queue[:size:size]
}

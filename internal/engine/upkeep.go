package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/storage"
)

const (
	upkeepInterval = time.Second
	// A background transaction ends at this many documents or bytes.
	upkeepBatch      = 128
	upkeepBatchBytes = 4 << 20
	// A purge resumes from a cursor, because seeking over what it has deleted is
	// slow. A long transaction can commit behind the cursor, so it starts over this often.
	cursorLife = time.Minute
)

// Upkeep does the engine's background work: it purges expired documents and rebuilds
// indexes. One goroutine may use it at a time.
type Upkeep struct {
	engine  *Engine
	chores  []func(context.Context) error
	cursors map[purgeList][]byte
	since   time.Time
}

type purgeList struct {
	container catalog.Ref
	tag       byte
}

// Upkeep returns a worker that has not started. It also does the given chores, about once a minute.
func (e *Engine) Upkeep(chores ...func(context.Context) error) *Upkeep {
	return &Upkeep{engine: e, chores: chores}
}

// Run works until ctx ends. It rests at least as long as it works, and holds no
// lock, so requests come first.
func (u *Upkeep) Run(ctx context.Context, log *slog.Logger) {
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		start := time.Now()
		more, err := u.Step(ctx)
		if err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrUnavailable) {
			log.Error("background work failed, and will be tried again", "error", err)
		}
		if pause = time.Since(start); !more {
			pause += upkeepInterval
		}
	}
}

// Step does one batch of work for each container, and reports whether more is waiting.
func (u *Upkeep) Step(ctx context.Context) (more bool, err error) {
	refs, err := u.engine.catalog.NeedingUpkeep(ctx)
	if now := u.engine.clock(); now.Sub(u.since) > cursorLife {
		u.cursors, u.since = map[purgeList][]byte{}, now
		for _, chore := range u.chores {
			err = errors.Join(err, chore(ctx))
		}
	}
	note := func(unfinished bool, failure error) {
		if more = more || unfinished; !fault.Is(failure, http.StatusNotFound) { // dropped meanwhile
			err = errors.Join(err, failure)
		}
	}
	for _, ref := range refs {
		for _, tag := range expiryTags {
			note(u.purge(ctx, purgeList{ref, tag}))
		}
		note(u.rebuild(ctx, ref))
	}
	return more, err
}

// purge deletes a batch of expired documents. It finds them inside its own
// transaction, so it conflicts with whoever takes one's place.
func (u *Upkeep) purge(ctx context.Context, list purgeList) (purged bool, err error) {
	var keys [][]byte
	_, err = u.engine.Update(ctx, Target{Ref: list.container}, func(c *Collection) error {
		if err := c.Begin(); err != nil {
			return err
		}
		within := c.expired(list.tag)
		within.Limit = upkeepBatch
		if cursor := u.cursors[list]; cursor != nil {
			within.Start = cursor
		}
		keys = nil
		total := 0
		err := c.scan(within, func(key, size []byte) (bool, error) {
			keys = append(keys, bytes.Clone(key))
			total += int(binary.BigEndian.Uint32(size))
			return total < upkeepBatchBytes, nil
		})
		numbers := make([]uint64, len(keys))
		for i, key := range keys {
			numbers[i] = binary.BigEndian.Uint64(key[len(key)-8:])
		}
		c.ExpectLookups(slices.Values(numbers))
		for i := 0; i < len(keys) && err == nil; i++ {
			var address []byte
			if address, err = c.get(c.numberedKey(tagNumber, numbers[i])); err == nil {
				_, err = c.occupant(string(address))
			}
		}
		return err
	})
	if err != nil || len(keys) == 0 {
		return false, err
	}
	u.engine.Purged.Add(int64(len(keys)))
	u.cursors[list] = append(keys[len(keys)-1], 0)
	return true, nil
}

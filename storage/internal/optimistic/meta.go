package optimistic

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/sprocketdb/sprocket/storage"
)

// FormatKey holds the format version, as a counter does.
const FormatKey = "\x00format"

const numberPrefix = "\x00number/"

// A block of numbers costs one sync, and a restart wastes what is left of it. So
// blocks start small and grow with use.
const (
	firstBlock   = 16
	largestBlock = 1 << 16
)

func countValue(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func (s *Store) checkFormat(ctx context.Context) error {
	_, err := s.update(ctx, Housekeeping, func(tx *txn) error {
		stored, err := tx.Get([]byte(FormatKey))
		switch {
		case err != nil:
			return err
		case stored == nil:
			tx.changes.put(entry{key: []byte(FormatKey), value: countValue(storage.FormatVersion)})
		case storage.Count(stored) > storage.FormatVersion:
			return fmt.Errorf("%w (format %d; this one reads up to %d)",
				storage.ErrNewerFormat, storage.Count(stored), storage.FormatVersion)
		}
		return nil
	})
	return err
}

type numbers struct {
	mu     sync.Mutex
	blocks map[string]block
}

// block holds the numbers above used, up to and including last.
type block struct{ used, last, size uint64 }

// NextNumber implements storage.Store.
func (s *Store) NextNumber(ctx context.Context, name string) (uint64, error) {
	s.numbers.mu.Lock()
	defer s.numbers.mu.Unlock()
	b := s.numbers.blocks[name]
	if b.used == b.last {
		b.size = min(max(2*b.size, firstBlock), largestBlock)
		key := []byte(numberPrefix + name)
		_, err := s.update(ctx, Housekeeping, func(tx *txn) error {
			stored, err := tx.Get(key)
			b.used = uint64(storage.Count(stored))
			b.last = b.used + b.size
			tx.changes.put(entry{key: key, value: countValue(b.last)})
			return err
		})
		if errors.Is(err, storage.ErrCommitUnknown) { // at worst a block is wasted, and the caller has committed nothing
			return 0, storage.ErrUnavailable
		}
		if err != nil {
			return 0, err
		}
	}
	b.used++
	if s.numbers.blocks == nil {
		s.numbers.blocks = map[string]block{}
	}
	s.numbers.blocks[name] = b
	return b.used, nil
}

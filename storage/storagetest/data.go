package storagetest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sprocketdb/sprocket/storage"
)

// agreesWithAModel runs random transactions, with savepoints and rollbacks, on the store and on a map.
func agreesWithAModel(s *subject) {
	m := modelRun{subject: s, random: rand.New(rand.NewPCG(7, 11)), model: map[string]string{}}
	for round := 0; round < 150 && !s.Failed(); round++ {
		m.maybeUndone(func(steps func(storage.Txn) error) error {
			_, err := s.store.Update(s.Context(), steps)
			return err
		})
		s.holds(m.list(letters))
	}
}

type modelRun struct {
	*subject
	random *rand.Rand
	model  map[string]string
}

func (m *modelRun) key() []byte { return fmt.Appendf(nil, "k%02d", m.random.IntN(30)) }

func (m *modelRun) maybeUndone(within func(steps func(storage.Txn) error) error) {
	before := maps.Clone(m.model)
	err := within(func(tx storage.Txn) error {
		for range m.random.IntN(12) {
			m.step(tx)
		}
		if m.random.IntN(3) == 0 {
			return errRollback
		}
		return nil
	})
	if errors.Is(err, errRollback) {
		m.model = before
		return
	}
	m.ok(err)
}

func (m *modelRun) step(tx storage.Txn) {
	key, other := m.key(), m.key()
	switch choice := m.random.IntN(24); {
	case choice < 9:
		value := strings.Repeat("v", m.random.IntN(4))
		tx.Put(key, []byte(value), storage.Flags(m.random.IntN(2)))
		m.model[string(key)] = value
	case choice < 12:
		tx.Delete(key, 0)
		delete(m.model, string(key))
	case choice < 13:
		tx.DropRange(key, other)
		maps.DeleteFunc(m.model, func(k, _ string) bool { return k >= string(key) && k < string(other) })
	case choice < 15:
		m.maybeUndone(func(steps func(storage.Txn) error) error { return tx.Try(func() error { return steps(tx) }) })
	case choice < 18:
		one, err := tx.Get(key)
		m.ok(err)
		many, err := tx.GetMany(other, key)
		m.ok(err)
		want, present := m.model[string(key)]
		for _, got := range [][]byte{one, many[1]} {
			if (got != nil) != present || string(got) != want {
				m.Errorf("%s reads as %#v, want %q (present: %v)", key, got, want, present)
			}
		}
	default:
		r := storage.Range{Start: key, End: other, Limit: m.random.IntN(6), Reverse: m.random.IntN(2) == 0}
		if got, want := m.subject.list(tx, r), m.list(r); got != want {
			m.Errorf("scanning %s to %s (limit %d, reverse %v) gave %q, want %q", key, other, r.Limit, r.Reverse, got, want)
		}
	}
}

func (m *modelRun) list(r storage.Range) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(m.model)) {
		if key >= string(r.Start) && key < string(r.End) {
			pairs = append(pairs, key+"="+m.model[key])
		}
	}
	if r.Reverse {
		slices.Reverse(pairs)
	}
	if r.Limit > 0 {
		pairs = pairs[:min(r.Limit, len(pairs))]
	}
	return strings.Join(pairs, " ")
}

func invalidKeysFailTheCommit(s *subject) {
	for _, key := range []string{"", "\x00format", strings.Repeat("k", storage.MaxKeySize+1)} {
		_, err := s.store.Update(s.Context(), func(tx storage.Txn) error {
			put(tx, "a", 1)
			put(tx, key, 1)
			return nil
		})
		if err == nil {
			s.Errorf("the key %.20q was accepted", key)
		}
	}
	s.holds("")
}

func panicWritesNothing(s *subject) {
	defer func() {
		if recover() == nil {
			s.Error("the panic was swallowed")
		}
		s.holds("")
	}()
	s.update(func(tx storage.Txn) {
		put(tx, "a", s.number(tx, "a")+1)
		panic(errRollback)
	})
}

func dataSurvivesReopening(s *subject) {
	counter := []byte("#count")
	s.update(func(tx storage.Txn) {
		put(tx, "a", 1)
		put(tx, "b", 2)
		tx.Add(counter, 5)
	})
	s.update(func(tx storage.Txn) { tx.Delete([]byte("a"), 0) })
	closed := s.store
	s.reopen()
	if err := closed.Ping(s.Context()); !errors.Is(err, storage.ErrUnavailable) {
		s.Errorf("a closed store answers %v", err)
	}
	s.holds("b=2")
	counts := func(r storage.Reader, want int64) {
		if value, err := r.Get(counter); err != nil || storage.Count(value) != want {
			s.Errorf("the counter is %d (%v), want %d", storage.Count(value), err, want)
		}
	}
	s.update(func(tx storage.Txn) {
		tx.Add(counter, -7)
		counts(tx, -2)
	})
	s.view(func(r storage.Reader) { counts(r, -2) })
	s.update(func(tx storage.Txn) { tx.DropRange([]byte("#"), []byte("$")) })
	s.update(func(tx storage.Txn) { tx.Add(counter, 1) })
	s.view(func(r storage.Reader) { counts(r, 1) })
}

func numbersNeverRepeat(s *subject) {
	var last uint64
	for range 3 {
		for range 100 {
			n, err := s.store.NextNumber(s.Context(), "things")
			if err != nil || n <= last {
				s.Fatalf("got %d (%v) after %d", n, err, last)
			}
			last = n
		}
		s.reopen()
	}
}

// stampsFollowCommitOrder has a reader follow a feed that many write: it must never see a gap.
func stampsFollowCommitOrder(s *subject) {
	const writers, each = 8, 20
	entry := func(n uint64) []byte { return binary.BigEndian.AppendUint64([]byte("feed"), n) }
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for range each {
				var placeholder uint64
				stamps := s.update(func(tx storage.Txn) {
					placeholder = tx.Draw([]byte("#sequence"))
					tx.Put(entry(placeholder), []byte("withdrawn"), storage.StampKey)
					tx.Delete(entry(placeholder), storage.Derived)
					tx.Put(entry(placeholder), entry(placeholder)[4:], storage.StampKey|storage.StampValue)
				})
				s.view(func(r storage.Reader) {
					if value, err := r.Get(entry(stamps.Number(placeholder))); value == nil {
						s.Errorf("the number that Update returned has no entry (%v)", err)
					}
				})
			}
		})
	}
	for next := uint64(1); next <= writers*each && !s.Failed(); {
		s.view(func(r storage.Reader) {
			s.ok(r.Scan(storage.Range{Start: entry(next), End: []byte("g")}, func(key, value []byte) (bool, error) {
				if string(key) != string(entry(next)) || string(value) != string(key[4:]) {
					return false, fmt.Errorf("entry %d is %x = %x", next, key, value)
				}
				next++
				return true, nil
			}))
		})
	}
	group.Wait()
}

func expectChangesNoAnswer(s *subject) {
	keys, large := [][]byte{[]byte("a"), []byte("b"), []byte("c"), []byte("d"), []byte("e")}, make([]byte, 1<<20)
	s.update(func(tx storage.Txn) {
		for i, value := range [][]byte{[]byte("old"), {}, large, []byte("old")} {
			tx.Put(keys[i], value, 0)
		}
	})
	s.update(func(tx storage.Txn) {
		tx.Put(keys[3], []byte("new"), 0)
		tx.Expect(slices.Values(keys))
		got, err := tx.GetMany(keys...)
		if want := [][]byte{[]byte("old"), {}, large, []byte("new"), nil}; !reflect.DeepEqual(got, want) {
			s.Errorf("got %.10q: %v", got, err)
		}
	})
}

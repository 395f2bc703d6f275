// Package storagetest is the contract that every storage.Store must pass.
package storagetest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sprocketdb/sprocket/storage"
)

// Opener makes a place for one empty store, and returns a function that opens it.
// The contract may close the store and call that function again.
type Opener func(t *testing.T) (open func() (storage.Store, error))

// Run checks a kind of store against the contract.
func Run(t *testing.T, opener Opener) {
	for _, c := range []struct {
		name  string
		check func(*subject)
	}{
		{"AgreesWithAModel", agreesWithAModel},
		{"InvalidKeysFailTheCommit", invalidKeysFailTheCommit},
		{"PanicWritesNothing", panicWritesNothing},
		{"DataSurvivesReopening", dataSurvivesReopening},
		{"NumbersNeverRepeat", numbersNeverRepeat},
		{"StampsFollowCommitOrder", stampsFollowCommitOrder},
		{"ExpectChangesNoAnswer", expectChangesNoAnswer},
		{"OneLeadsAtATime", oneLeadsAtATime},
		{"NoDirtyRead", noDirtyRead},
		{"NoReadSkew", noReadSkew},
		{"WhatConflicts", whatConflicts},
		{"SlowWriterDelaysNobody", slowWriterDelaysNobody},
		{"HotKeyStarvesNobody", hotKeyStarvesNobody},
		{"TransfersKeepTheirTotal", transfersKeepTheirTotal},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &subject{T: t, open: opener(t)}
			s.reopen()
			t.Cleanup(func() { s.ok(s.store.Close()) })
			c.check(s)
		})
	}
}

// subject is a store under test. Its helpers may be called from any goroutine.
type subject struct {
	*testing.T
	open  func() (storage.Store, error)
	store storage.Store
}

var errRollback = errors.New("rolled back on purpose")

func (s *subject) ok(err error) {
	s.Helper()
	if err != nil {
		s.Error(err)
	}
}

func (s *subject) reopen() {
	if s.store != nil {
		s.ok(s.store.Close())
	}
	store, err := s.open()
	if err != nil {
		s.Fatal(err)
	}
	s.store = store
}

func (s *subject) update(fn func(storage.Txn)) storage.Stamps {
	s.Helper()
	stamps, err := s.store.Update(s.Context(), func(tx storage.Txn) error {
		fn(tx)
		return nil
	})
	s.ok(err)
	return stamps
}

func (s *subject) view(fn func(storage.Reader)) {
	s.Helper()
	s.ok(s.store.View(s.Context(), func(r storage.Reader) error {
		fn(r)
		return nil
	}))
}

// elsewhere commits from another goroutine, while the caller's transaction is open.
func (s *subject) elsewhere(fn func(storage.Txn)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.update(fn)
	}()
	<-done
}

func (s *subject) number(r storage.Reader, key string) int {
	s.Helper()
	value, err := r.Get([]byte(key))
	s.ok(err)
	n, _ := strconv.Atoi(string(value)) // a missing key is 0
	return n
}

func put(tx storage.Txn, key string, n int) {
	tx.Put([]byte(key), []byte(strconv.Itoa(n)), 0)
}

func (s *subject) list(r storage.Reader, within storage.Range) string {
	s.Helper()
	var pairs []string
	s.ok(r.Scan(within, func(key, value []byte) (bool, error) {
		pairs = append(pairs, fmt.Sprintf("%s=%s", key, value))
		return true, nil
	}))
	return strings.Join(pairs, " ")
}

var letters = storage.Range{Start: []byte("a"), End: []byte("z")}

func (s *subject) holds(want string) {
	s.Helper()
	s.view(func(r storage.Reader) {
		if got := s.list(r, letters); got != want {
			s.Errorf("the store holds %q, want %q", got, want)
		}
	})
}

package kql

import (
	"context"
	"slices"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql/scalar"
)

// What the memory count charges, in bytes, besides the values themselves.
const (
	rowOverhead   = 64   // a held row's header, and its share of a growing slice
	entryOverhead = 64   // an entry in a hash table, or an accumulator
	smallValue    = 2048 // the largest result of a call that goes uncounted
)

var valueSize = scalar.Value{}.Size()

// A sink receives rows. An error stops whoever calls it, and is passed up.
type sink = func(Row) error

// A producer pushes a table's rows into a sink. It keeps its state in local
// variables, since a let can make it run again before it has returned.
type producer func(r *run, out sink) error

// run is the state of one evaluation.
type run struct {
	Options
	ctx        context.Context
	done       <-chan struct{}
	data       Data
	used, peak int

	// slots hold the arguments of calls. Each call in the query has its own,
	// with the constants filled in. No call contains itself, so none is
	// entered while its slots are in use.
	slots  []scalar.Value
	state  map[*site]any // what toscalar, materialize, mv-apply and noteResult keep
	window *window       // the rows around the current one, for prev and next
}

// site identifies a place in a query. It has a size so that addresses differ.
type site struct{ _ byte }

func (r *run) remember(at *site, v any) {
	if r.state == nil {
		r.state = map[*site]any{}
	}
	r.state[at] = v
}

// once makes a function compute its result at most once in each run.
func once[T any](compute func(*run) (T, error)) func(*run) (T, error) {
	at := new(site)
	return func(r *run) (T, error) {
		if known, ok := r.state[at]; ok {
			return known.(T), nil
		}
		result, err := compute(r)
		if err == nil {
			r.remember(at, result)
		}
		return result, err
	}
}

// alive fails once the context has ended. Every loop that makes rows calls it.
func (r *run) alive() error {
	select {
	case <-r.done:
		return context.Cause(r.ctx)
	default:
		return nil
	}
}

func (r *run) grow(bytes int) error {
	r.used += bytes
	r.peak = max(r.peak, r.used)
	if r.used > r.MemoryLimit {
		return fault.BadRequest("The query needs more than its memory limit of %d bytes.", r.MemoryLimit)
	}
	return nil
}

// noteResult counts the largest value that each call has made, since a slot
// or a row buffer holds on to it. Small ones are bounded by the query's size.
func (r *run) noteResult(call *site, v scalar.Value) error {
	size := v.Size()
	if size <= smallValue {
		return nil
	}
	if largest, _ := r.state[call].(int); size > largest {
		r.remember(call, size)
		if err := r.grow(size - largest); err != nil {
			return err
		}
	}
	return r.alive()
}

// account is the memory that one operator holds.
type account struct {
	run    *run
	bytes  int
	origin *Origin // the last one that keep copied
}

func (a *account) grow(bytes int) error {
	a.bytes += bytes
	return a.run.grow(bytes)
}

func (a *account) release() {
	a.run.used -= a.bytes
	a.bytes = 0
}

// keep returns a copy of a row that outlives the callback.
func (a *account) keep(row Row) (Row, error) {
	size := rowOverhead + sizeOf(row.Values)
	if o := row.Origin; o != nil {
		if last := a.origin; last == nil || last.Extent != o.Extent || !last.IngestedAt.Equal(o.IngestedAt) || !slices.Equal(last.Tags, o.Tags) {
			a.origin = &Origin{Extent: o.Extent, Tags: slices.Clone(o.Tags), IngestedAt: o.IngestedAt}
			size += rowOverhead
		}
		row.Origin = a.origin
	}
	row.Values = slices.Clone(row.Values)
	return row, a.grow(size)
}

// collect keeps all of a producer's rows.
func (a *account) collect(from producer) (rows []Row, err error) {
	err = from(a.run, func(row Row) error {
		row, err := a.keep(row)
		rows = append(rows, row)
		return err
	})
	return rows, err
}

func sizeOf(values []scalar.Value) (size int) {
	for _, v := range values {
		size += v.Size()
	}
	return size
}

func (r *run) emit(rows []Row, out sink) error {
	for _, row := range rows {
		if err := r.alive(); err != nil {
			return err
		}
		if err := out(row); err != nil {
			return err
		}
	}
	return nil
}

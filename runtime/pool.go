package runtime

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sprocketdb/sprocket/internal/fault"
)

const (
	warmWorkers = 2
	// spareWorkers is how many workers one script must leave to the others.
	spareWorkers = 2
	maxWaiting   = 4096
	idleLife     = time.Minute
	retryAfter   = 100 * time.Millisecond
	// extraPlace names the one place beyond Config.Workers. No script has this key.
	extraPlace = "extra"
)

// Pool lends workers to calls, first come, first served. It is safe for concurrent use.
type Pool struct {
	// Counts only rise.
	Counts struct{ Started, Runs, OutOfTime, OutOfMemory, Crashed atomic.Int64 }

	config  Config
	conduct *conduct
	tending chan struct{} // asks the keeper to look at the pool
	closing chan struct{}
	keeper  sync.WaitGroup
	lent    sync.WaitGroup

	mu      sync.Mutex
	idle    []*process     // the most recently used is last
	busy    int            // places taken, by a worker or by one that is starting
	holding map[string]int // places by script
	waiting []*waiter
	closed  bool
}

type waiter struct {
	script string
	late   bool // see LateSession
	turn   chan loan
}

// loan is a place in the pool.
type loan struct {
	place  string   // whose share it counts towards
	worker *process // nil means: start one
}

// NewPool returns a pool, whose first workers start in the background.
func NewPool(config Config) *Pool {
	p := &Pool{
		config: config, conduct: newConduct(config.Logger), holding: map[string]int{},
		tending: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	p.keeper.Go(p.keep)
	return p
}

// Close waits for the workers that are lent, and ends them all.
func (p *Pool) Close() {
	p.mu.Lock()
	already := p.closed
	p.closed = true
	p.mu.Unlock()
	if already {
		return
	}
	close(p.closing)
	p.keeper.Wait()
	p.lent.Wait()
	for _, w := range p.idle {
		w.stop()
	}
}

// Load is what a pool is doing at one moment.
type Load struct{ Busy, Idle, Waiting int }

// Load counts workers, and the calls that wait for one.
func (p *Pool) Load() Load {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Load{p.busy, len(p.idle), len(p.waiting)}
}

func (p *Pool) start() (*process, error) {
	p.Counts.Started.Add(1)
	return startProcess(p.config.Memory)
}

// placeFor returns the place that a caller can have now, or "".
func (p *Pool) placeFor(w *waiter) string {
	switch {
	case p.busy < p.config.Workers && p.holding[w.script] < max(p.config.Workers-spareWorkers, 1):
		return w.script
	case w.late && p.holding[extraPlace] == 0:
		return extraPlace
	}
	return ""
}

func (p *Pool) take(place string) loan {
	l := loan{place: place}
	p.busy++
	p.holding[place]++
	p.lent.Add(1)
	if last := len(p.idle) - 1; last >= 0 {
		l.worker, p.idle = p.idle[last], p.idle[:last]
	}
	return l
}

func (p *Pool) acquire(ctx context.Context, script string, late bool) (loan, error) {
	l, err := p.awaitPlace(ctx, &waiter{script: script, late: late})
	if err != nil || l.worker != nil && l.worker.alive() {
		return l, err
	}
	if l.worker != nil {
		l.worker.stop()
	}
	if l.worker, err = p.start(); err != nil {
		p.release(l)
		return loan{}, &fault.Error{Status: http.StatusServiceUnavailable, Message: "A script worker could not be started.", Cause: err}
	}
	return l, nil
}

func (p *Pool) awaitPlace(ctx context.Context, me *waiter) (loan, error) {
	p.mu.Lock()
	switch place := p.placeFor(me); {
	case p.closed:
		p.mu.Unlock()
		return loan{}, fault.New(http.StatusServiceUnavailable, "The server is shutting down.")
	case place != "":
		defer p.mu.Unlock()
		return p.take(place), nil
	case len(p.waiting) >= maxWaiting:
		p.mu.Unlock()
		return loan{}, fault.Busy(retryAfter, "%d calls are already waiting for a script worker.", maxWaiting)
	}
	me.turn = make(chan loan, 1)
	p.waiting = append(p.waiting, me)
	p.mu.Unlock()

	timer := time.NewTimer(p.config.Timeout)
	defer timer.Stop()
	var err error
	select {
	case l := <-me.turn:
		return l, nil
	case <-timer.C:
		err = fault.Busy(retryAfter, "No script worker became free within %s.", p.config.Timeout)
	case <-ctx.Done():
		err = ctx.Err()
	}
	p.mu.Lock()
	place := slices.Index(p.waiting, me)
	if place >= 0 {
		p.waiting = slices.Delete(p.waiting, place, place+1)
	}
	p.mu.Unlock()
	if place < 0 { // our turn came while we were giving up
		p.release(<-me.turn)
	}
	return loan{}, err
}

// release gives a place back, with its worker if there is one.
func (p *Pool) release(l loan) {
	defer p.lent.Done()
	w := l.worker
	if w != nil && w.spent {
		w.stop()
		w = nil
		defer p.tend()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if w != nil {
		w.idle = time.Now()
		p.idle = append(p.idle, w)
	}
	p.busy--
	if p.holding[l.place]--; p.holding[l.place] == 0 {
		delete(p.holding, l.place)
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(next *waiter) bool {
		place := p.placeFor(next)
		if place != "" {
			next.turn <- p.take(place)
		}
		return place != ""
	})
}

func (p *Pool) tend() {
	select {
	case p.tending <- struct{}{}:
	default:
	}
}

// keep holds a few workers warm and retires the others when they are idle.
func (p *Pool) keep() {
	ticker := time.NewTicker(idleLife / 12)
	defer ticker.Stop()
	for {
		for _, w := range p.retire(time.Now().Add(-idleLife)) {
			w.stop()
		}
		for p.warmOne() {
		}
		select {
		case <-p.closing:
			return
		case <-p.tending:
		case <-ticker.C:
		}
	}
}

// retire takes out the workers that have died, and the spare ones idle since before.
func (p *Pool) retire(before time.Time) (retired []*process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := len(p.idle) + p.busy - warmWorkers
	p.idle = slices.DeleteFunc(p.idle, func(w *process) bool {
		goes := !w.alive() || len(retired) < spare && w.idle.Before(before)
		if goes {
			retired = append(retired, w)
		}
		return goes
	})
	return retired
}

// warmOne starts a worker if the pool has too few, and reports whether it did.
func (p *Pool) warmOne() bool {
	const keeper = "" // no script has this key
	p.mu.Lock()
	needed := !p.closed && len(p.idle)+p.busy < min(warmWorkers, p.config.Workers)
	if needed {
		p.busy++
		p.holding[keeper]++
		p.lent.Add(1)
	}
	p.mu.Unlock()
	if !needed {
		return false
	}
	w, err := p.start()
	p.release(loan{keeper, w})
	if err != nil {
		p.config.Logger.Error("a script worker could not be started", "error", err)
	}
	return err == nil
}

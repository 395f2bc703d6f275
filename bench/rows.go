package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// work keeps a server busy for a while.
type work func(length time.Duration) (result, error)

// under returns the work of answering some calls.
func (s *server) under(calls []call, connections int) work {
	return func(length time.Duration) (result, error) {
		before := s.cpu()
		got, err := load(s.addr, calls, connections, length)
		got.cpu = (s.cpu() - before) / time.Duration(max(got.answers, 1))
		return got, err
	}
}

// row measures one workload and prints it. Its rounds take turns with those of the earlier
// workload that it is compared with, so that both meet the same noise.
func (r *run) row(name string, w work, against string) {
	if r.works[name] = w; r.err != nil || !r.chosen.MatchString(name) {
		return
	}
	got, ratios := r.compare(w, r.works[against])
	if r.err != nil {
		r.err = fmt.Errorf("%s: %w", name, r.err)
		return
	}
	ratio := ""
	if len(ratios) > 0 {
		ratio = fmt.Sprintf("%.2f x %s (%.2f to %.2f)", ratios[len(ratios)/2], against, ratios[0], ratios[len(ratios)-1])
	}
	fmt.Printf("| %s | %.0f a second | %s | %s | %s | %s |\n", name, got.rate, shown(got.p50), shown(got.p99), shown(got.cpu), ratio)
}

// warmRow is row for a server that has first given so many answers. Until then, some of its
// reads wait for the disk, and its heap is still growing.
func (r *run) warmRow(name string, w work, against string, answers int) {
	for answers > 0 && r.err == nil && r.chosen.MatchString(name) {
		var got result
		got, r.err = w(*length)
		answers -= got.answers
	}
	r.row(name, w, against)
}

// compare returns a workload's median round and, if there is another, the sorted ratios of their rates.
func (r *run) compare(w, other work) (median result, ratios []float64) {
	once := func(w work, length time.Duration) (got result) {
		if w != nil && r.err == nil {
			got, r.err = w(length)
		}
		return got
	}
	once(other, *length/2) // these warm the caches
	once(w, *length/2)
	results := make([]result, *rounds)
	for n := range results {
		base := once(other, *length)
		if results[n] = once(w, *length); other != nil {
			ratios = append(ratios, results[n].rate/base.rate)
		}
	}
	slices.Sort(ratios)
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.rate, b.rate) })
	return results[len(results)/2], ratios
}

func shown(d time.Duration) string {
	switch {
	case d <= 0:
		return ""
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
}

// single prints a row that has one figure.
func single(name, format string, args ...any) {
	fmt.Printf("| %s | %s | | | | |\n", name, fmt.Sprintf(format, args...))
}

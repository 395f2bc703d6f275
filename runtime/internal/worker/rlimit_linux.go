//go:build !race

package worker

import "syscall"

// limitAddressSpace is the backstop for one allocation that is too large and too
// quick for the watchdog.
func limitAddressSpace(memory int64) {
	limit := uint64(Backstop(memory))
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}) // fails if a lower one is in force
}

//go:build !linux || race

package worker

// limitAddressSpace does nothing here: macOS has no dependable limit, on Windows
// the server sets one, and the race detector needs far more than the quota.
func limitAddressSpace(int64) {}

//go:build !linux

package hosttest

// killStrays finds nothing: a process that has left its group is traced through
// /proc, which only Linux has.
func killStrays(string, map[int]bool) bool { return false }

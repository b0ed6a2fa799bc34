//go:build !linux && !darwin

package approval

// flushInput leaves an unfinished line where it is, in the person's sight.
func flushInput(uintptr) {}

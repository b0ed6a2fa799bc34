package testkit

import (
	"os"
	"testing"
)

// Slow skips a test that takes seconds of CPU time, unless $SLOW is set, as in CI.
func Slow(t *testing.T) {
	t.Helper()
	if os.Getenv("SLOW") == "" {
		t.Skip("a slow test: set SLOW=1")
	}
}

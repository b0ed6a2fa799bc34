// Package seeded makes a package's property tests draw the same cases each time.
package seeded

import (
	"cmp"
	"flag"
	"os"
	"testing"
)

// Main is the TestMain of a package whose tests import rapid. The flag
// -rapid.seed or $RAPID_SEED gives another seed, and 0 a random one.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
	m.Run()
}

package manual

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Reader works through a page's steps at a console.
type Reader struct {
	*Console

	steps []string
}

// Follow returns a reader of a page, named as for [Read], with a console in dir.
// The test fails if it ends before it has taken all of the page's [Page.Steps].
func Follow(t *testing.T, page, dir string) *Reader {
	t.Helper()
	r := &Reader{Console: NewConsole(t, dir), steps: Read(t, page).Steps()}
	t.Cleanup(func() {
		assert.True(t, t.Failed() || len(r.steps) == 0, "blocks of %s that did not run: %q", page, r.steps)
	})
	return r
}

// Next takes the first step that is left.
func (r *Reader) Next() string {
	r.t.Helper()
	return r.Step("")
}

// Step takes the first step that is left and contains cue.
func (r *Reader) Step(cue string) string {
	r.t.Helper()
	i := slices.IndexFunc(r.steps, func(step string) bool { return strings.Contains(step, cue) })
	require.GreaterOrEqual(r.t, i, 0, "the page has no step left with %q", cue)
	step := r.steps[i]
	r.steps = slices.Delete(r.steps, i, i+1)
	return step
}

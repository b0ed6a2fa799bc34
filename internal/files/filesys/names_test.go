package filesys

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATallyEndsAtAMillionEntries(t *testing.T) {
	var tally Tally
	require.NoError(t, tally.Add(1_000_000, 0))
	require.ErrorIs(t, tally.Add(1, 0), ErrVastTree)
}

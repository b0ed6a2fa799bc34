package tools

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAResultIsMaskedAtEveryDepth(t *testing.T) {
	type name string
	type entry struct {
		Name name      `json:"name"`
		When time.Time `json:"when,omitzero"`
	}
	type result struct {
		entry
		Entries []entry  `json:"entries"`
		None    []string `json:"none"`
		Pointer *string  `json:"pointer"`
		Absent  *int     `json:"absent,omitempty"`
		Done    masked   `json:"done"`
	}
	const secret = "hunter2-hunter3"
	got, err := encodeResult(hunter(), result{
		entry: entry{secret, time.Unix(0, 0).UTC()}, Entries: []entry{{Name: "\xff" + secret}, {Name: "<b>"}}, Pointer: new(secret), Done: "as is",
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"name":"[masked:pw]","when":"1970-01-01T00:00:00Z","entries":[{"name_base64":"/1ttYXNrZWQ6cHdd"},{"name":"<b>"}],
		"none":[],"pointer":"[masked:pw]","done":"as is"}`, string(got))

	_, err = encodeResult(hunter(), []byte(secret))
	require.ErrorIs(t, err, ErrFailed)
	_, err = encodeResult(hunter(), map[string]any{"a": secret})
	require.ErrorIs(t, err, ErrFailed)
}

package localfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, saved := range []string{"é\n", "é\r\n", "\xef\xbb\xbfé\n", "\xff\xfe\xe9\x00\r\x00\n\x00"} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		text, err := localfile.ReadText(path, 8)
		require.NoError(t, err)
		assert.Equal(t, "é\n", string(text))
	}
	_, err := localfile.ReadText(path, 7)
	require.ErrorIs(t, err, fault.TooLarge)
}

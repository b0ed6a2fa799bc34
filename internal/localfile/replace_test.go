package localfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

func TestWriteLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	require.NoError(t, localfile.Replace(path, []byte("old")))
	require.NoError(t, localfile.Replace(path, []byte("new")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	require.Error(t, localfile.Replace(filepath.Join(dir, "folder"), nil))

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2)
}

func TestOnlyAPublicFileIsOpenToOthers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for mode, write := range map[os.FileMode]func(string, []byte) error{0o600: localfile.Replace, 0o644: localfile.ReplacePublic} {
		require.NoError(t, write(path, nil))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode())
	}
}

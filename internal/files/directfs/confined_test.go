//go:build unix

package directfs

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPipeInPlaceOfAFolderIsNotWaitedFor(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	tree := &confined{Root: root}
	defer tree.close()

	_, err = tree.Stat("pipe/file")
	assert.ErrorIs(t, err, syscall.ENOTDIR)
}

package staging_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

func TestClearRemovesOnlyWhatNothingDependsOn(t *testing.T) {
	dir, killed, finished := t.TempDir(), staging.NewPrefix(), staging.NewPrefix()
	name := staging.Name
	inProject := staging.NewPrefix()
	stays := map[string]bool{
		"project/" + name(inProject):                 false,
		name(killed) + staging.Upload + "/app/run":   false,
		"scratch/deep/down/" + name(killed):          false,
		"scratch/" + name(killed) + staging.Whole:    true,
		"scratch/" + name(killed) + staging.Original: false,
		"scratch/" + name(finished):                  true, // fetched from a server under this name
		"elsewhere/" + name(killed):                  true,
		name(""):                                     true, // of another program's download
		"notes" + staging.Upload + "/a person's own": true,
	}
	for path := range stays {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), nil, 0o600))
	}
	require.NoError(t, os.Symlink("../elsewhere", filepath.Join(dir, "scratch", "link")))
	staging.NoteDownload(dir, "", killed)
	staging.NoteDownload(dir, dir+"/project", inProject)
	staging.NoteDownload(dir, "", finished)()

	staging.Clear(dir)
	for path, want := range stays {
		_, err := os.Stat(filepath.Join(dir, path))
		assert.Equal(t, want, err == nil, path)
	}
	left, err := filepath.Glob(filepath.Join(dir, killed+"*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

package transfer_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/transfer"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// folderWith returns a folder whose "top" has these files, and links given as name>target.
func folderWith(t *testing.T, names string) string {
	t.Helper()
	dir := t.TempDir()
	for name := range strings.FieldsSeq(names) {
		name, target, isLink := strings.Cut(name, ">")
		path := filepath.Join(dir, "top", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte("same"), 0o600))
		}
	}
	return dir
}

// mirror copies one folder's "top" over the other's, with delete.
func mirror(t *testing.T, from, to string, dest func(filesys.Backend) filesys.Backend) (copied hostfs.Copied) {
	t.Helper()
	require.NoError(t, filesys.Do(t.Context(), "", func(ctx context.Context, op *filesys.Operation) (err error) {
		copied, err = transfer.Job{
			CopyOptions: hostfs.CopyOptions{Delete: true}, From: "top", To: "top",
			Source: directfs.Local(from)(op), Dest: dest(directfs.Local(to)(op)),
		}.Run(ctx, op)
		return err
	}))
	return copied
}

func TestDeleteSparesWhatTheCopyReachesThroughALink(t *testing.T) {
	from := folderWith(t, "static/kept static/new conf")
	to := folderWith(t, "static>current/files current>v2 v2/files/kept conf>conf.real conf.real v1/old stale>v1")
	copied := mirror(t, from, to, func(b filesys.Backend) filesys.Backend { return b })
	for _, name := range []string{"static/kept", "static/new", "conf"} {
		assert.FileExists(t, filepath.Join(to, "top", name))
	}
	assert.Equal(t, []string{"stale", "v1/"}, copied.Deleted)
	assert.Equal(t, []string{"conf.real", "current", "v2"}, copied.Skipped)
}

// A caseless backend finds "Docs" under the name "docs", as macOS and Windows do.
type caseless struct{ filesys.Backend }

func (c caseless) List(ctx context.Context, dir string) ([]filesys.Info, error) {
	return c.Backend.List(ctx, strings.Replace(dir, "docs", "Docs", 1))
}

func (c caseless) Read(ctx context.Context, name string, part filesys.Range, w io.Writer) error {
	return c.Backend.Read(ctx, strings.Replace(name, "docs", "Docs", 1), part, w)
}

func TestAFolderThatIsDeletedForItsLetterCaseIsSentAgain(t *testing.T) {
	to := folderWith(t, "Docs/deep/page")
	copied := mirror(t, folderWith(t, "docs/deep/page"), to, func(b filesys.Backend) filesys.Backend { return caseless{b} })
	assert.Equal(t, hostfs.Copied{Files: 1, Bytes: 4, Changed: []string{"docs/deep/page"}, Deleted: []string{"Docs/"}}, copied)
	assert.FileExists(t, filepath.Join(to, "top/docs/deep/page"))
}

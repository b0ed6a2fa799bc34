package transfer_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/transfer"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A folding backend finds an entry whatever the letter case of its name.
type folding struct{ filesys.Backend }

func (f folding) Stat(ctx context.Context, name string) (filesys.Info, error) {
	entries, _ := f.List(ctx, filepath.Dir(name))
	for _, entry := range entries {
		if strings.EqualFold(entry.Name, filepath.Base(name)) {
			return entry, nil
		}
	}
	return filesys.Info{}, fs.ErrNotExist
}

// download runs job from one folder to another, whose file system may ignore letter case.
func download(t *testing.T, job transfer.Job, from, to string, folds bool) (copied hostfs.Copied, err error) {
	t.Helper()
	err = filesys.Do(t.Context(), "", func(ctx context.Context, op *filesys.Operation) (err error) {
		job.Download, job.Source, job.Dest = true, directfs.Local(from)(op), directfs.Local(to)(op)
		if folds {
			job.Dest = folding{job.Dest}
		}
		copied, err = job.Run(ctx, op)
		return err
	})
	return copied, err
}

func TestADownloadSkipsWhatThisComputerCannotStore(t *testing.T) {
	const names = "README readme Docs/a docs/b e\u0301 \u00e9 10:00.log a\\b dot. aux.c auxiliary AUXILI~1 x:y/in \xe9 link>README"
	from := folderWith(t, names)
	for _, test := range []struct {
		system  string
		folds   bool
		skipped string
	}{
		{"linux", false, ""},
		{"linux", true, "docs readme \u00e9"},
		{"darwin", true, "docs readme \u00e9 \xe9"},
		{"windows", true, "10:00.log AUXILI~1 a\\b aux.c docs dot. link readme x:y \u00e9 \xe9"},
	} {
		to := t.TempDir()
		copied, err := download(t, transfer.Job{From: "top", To: "top", LocalOS: test.system}, from, to, test.folds)
		require.NoError(t, err)
		assert.Equal(t, test.skipped, strings.Join(copied.Skipped, " "), test.system)
		assert.Len(t, copied.Changed, len(strings.Fields(names))-len(copied.Skipped))
		left, err := os.ReadDir(to)
		require.NoError(t, err)
		assert.Len(t, left, 1, "the probe is gone")
	}
}

func TestOfTwoSpellingsTheOneThatIsStoredAlreadyIsCopied(t *testing.T) {
	from, to := folderWith(t, "README readme"), folderWith(t, "readme")
	copied, err := download(t, transfer.Job{From: "top", To: "top"}, from, to, true)
	require.NoError(t, err)
	assert.Equal(t, hostfs.Copied{Unchanged: 1, Skipped: []string{"README"}}, copied)
}

func TestOneFileThatWindowsCannotNameIsRefused(t *testing.T) {
	from := folderWith(t, "10:00.log")
	for _, to := range []string{".", "./", "10:00.log"} {
		_, err := download(t, transfer.Job{From: "top/10:00.log", To: to, LocalOS: "windows"}, from, t.TempDir(), false)
		require.ErrorIs(t, err, fault.BadArguments, to)
	}
	copied, err := download(t, transfer.Job{From: "top/10:00.log", To: "log", LocalOS: "windows"}, from, t.TempDir(), false)
	require.NoError(t, err)
	assert.Equal(t, 1, copied.Files)
}

package undo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/undo"
)

func TestWhatAnUploadDeletedComesBackOrIsDescribed(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]hosttest.Options{"shell": {}, "SFTP": {SFTPOnly: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, hosttest.Serve(t, options), map[string]string{
				"www/stale": "top\r\n", "www/sub/stale": "below\n", "www/empty": "", "www/private/stale": "a\n",
			})
			require.NoError(t, os.Symlink("available/site", filepath.Join(s.dir, "enabled")))
			scratch := site{t: t, dir: t.TempDir()}
			scratch.place("www/sub/new", "new\n")
			want := s.files()
			// With exclude, the folders that go are searched too.
			put := object{"tool": "put", "local": "www", "remote": "www", "delete": true, "exclude": []string{"*.log"}}
			if options.SFTPOnly { // which keeps nothing of an upload that deletes a folder
				require.NoError(t, os.RemoveAll(filepath.Join(s.dir, "www/private")))
			}
			dir := s.work(runner.Config{Scratch: scratch.dir}, put, remove("enabled"))

			obstacles, _ := s.undo(dir)
			assert.Equal(t, undo.ErrNotRecorded, obstacles["enabled"])
			delete(want, "www/private/stale") // a new folder could let others in
			assert.Equal(t, want, s.files())
			var page strings.Builder
			require.NoError(t, receipt.ShowChanges(&page, dir))
			assert.Contains(t, page.String(), `deleted "enabled", a link to "available/site" before`)
		})
	}
}

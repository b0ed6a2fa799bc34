package tools_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// snapshot returns the mode and the content or target of each entry of a tree.
func snapshot(t *testing.T, top string) map[string]string {
	t.Helper()
	entries := map[string]string{}
	require.NoError(t, filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		info, _ := os.Lstat(path)
		target, _ := os.Readlink(path)
		content, _ := os.ReadFile(path)
		if err == nil {
			entries[strings.TrimPrefix(path, top)] = fmt.Sprintf("%s %s %q", info.Mode(), target, content)
		}
		return err
	}))
	return entries
}

// plantSite fills the server's folder w, and scratch's folder site.
func plantSite(t *testing.T, r *testRun) (top string) {
	t.Helper()
	top = filepath.Join(r.server.Dir(), "w")
	for name, content := range map[string]string{
		"conf": "port=80\r\n" + r.password, "binary": "a\x00\xff", "empty": "", "www/a": "old\n", "www/stale/x": "x",
	} {
		plant(t, top, name, content)
	}
	require.NoError(t, os.Chmod(top+"/conf", 0o640))
	require.NoError(t, os.Chmod(top+"/binary", 0o751))
	require.NoError(t, os.Symlink("conf", top+"/link"))
	require.NoError(t, os.Symlink("absent", top+"/dangling"))
	require.NoError(t, os.Symlink("x", top+"/www/stale/link"))
	for _, name := range []string{"a", "b", "sub/deep/c"} {
		plant(t, r.Scratch(), "site/"+name, "new\n")
	}
	require.NoError(t, os.Symlink("a", filepath.Join(r.Scratch(), "site/l")))
	return top
}

func TestUndoRestoresWhatEachFileToolChanged(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]hosttest.Options{"shell": {}, "SFTP": {SFTPOnly: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, setup{server: server, config: func(c *tools.Config) { c.Record = receipt.KeepCalls }})
			top := plantSite(t, r)
			if server.SFTPOnly { // that of the tests makes a link's target absolute
				require.NoError(t, os.Remove(filepath.Join(r.Scratch(), "site/l")))
			}
			before := snapshot(t, top)
			for _, step := range []struct {
				tool       string
				args       object
				needsShell bool
			}{
				{"host_write", object{"path": "w/link", "content": "x", "mode": "0600"}, false},
				{"host_write", object{"path": "w/binary", "content": ""}, false},
				{"host_write", object{"path": "w/new/deep/f", "content": "x"}, false},
				{"host_edit", object{"path": "w/conf", "old": "80", "new": "81"}, false},
				{"host_move", object{"path": "w/conf", "to": "w/binary"}, false},
				{"host_move", object{"path": "w/www", "to": "w/moved"}, false},
				{"host_delete", object{"path": "w/binary"}, false},
				{"host_put", object{"local": "site/a", "remote": "w/www"}, false},
				{"host_put", object{"local": "site", "remote": "w/www"}, false},
				{"host_put", object{"local": "site", "remote": "w/fresh/www"}, false},
				{"host_write", object{"path": "w/conf", "content": "x", "append": true}, true},
				{"host_write", object{"path": "w/dangling", "content": "x"}, true},
				{"host_delete", object{"path": "w/link"}, true},
				{"host_delete", object{"path": "w/www", "recursive": true}, true},
				{"host_put", object{"local": "site", "remote": "w/www", "delete": true}, true},
			} {
				if step.needsShell && server.SFTPOnly {
					continue
				}
				result := r.call(step.tool, step.args)
				require.NotEmpty(t, result["change"], "%s %v: %v", step.tool, step.args, result)
				require.NotEqual(t, before, snapshot(t, top))
				diff := r.call("host_undo", object{"change": result["change"]})["diff"]
				require.Equal(t, before, snapshot(t, top), "%s %v", step.tool, step.args)
				assert.NotEmpty(t, diff)
				assert.NotContains(t, diff, r.password)
			}
		})
	}
}

func TestUndoWalksBackAndIsOnRecord(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"server", "other"}})
	r.fails("not_found", "host_undo", object{"host": "server"})
	plant(t, r.server.Dir(), "f", "a\n")
	first := r.call("host_write", object{"host": "server", "path": "f", "content": "b\n"})["change"]
	r.call("host_edit", object{"host": "server", "path": "f", "old": "b", "new": "c"})
	r.fails("not_found", "host_undo", object{"host": "other", "change": first})
	r.fails("file_changed", "host_undo", object{"change": first})

	assert.Equal(t, "written f 2 2\n@@ -1 +1 @@\n-c\n+b\n", r.changed("host_undo", nil))
	text, err := r.CallText(t.Context(), "host_undo", json.RawMessage(`{}`))
	require.NoError(t, err)
	assert.Equal(t, "--- f\n+++ f\n@@ -1 +1 @@\n-b\n+a\n⟦change c1 undone⟧", strings.TrimSpace(text))
	assert.Contains(t, r.fails("not_found", "host_undo", object{"change": first}), "undone already")
	assert.Equal(t, "a\n", r.contentOf("f"))
}

func TestUndoLeavesAllIfAFileHasChangedSince(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	top := plantSite(t, r)
	for _, step := range []struct {
		tool    string
		args    object
		meddled string
	}{
		{"host_write", object{"path": "w/new", "content": "x"}, "new"},
		{"host_delete", object{"path": "w/empty"}, "empty"},
		{"host_move", object{"path": "w/binary", "to": "w/moved"}, "moved"},
		{"host_move", object{"path": "w/conf", "to": "w/conf2"}, "conf"},
		{"host_put", object{"local": "site", "remote": "w/www"}, "www/a"},
		{"host_move", object{"path": "w/www", "to": "w/www2"}, "www2/stale/new"},
	} {
		r.call(step.tool, step.args)
		plant(t, top, step.meddled, "y")
		before := snapshot(t, top)
		r.fails("file_changed", "host_undo", nil)
		assert.Equal(t, before, snapshot(t, top), "%s %v", step.tool, step.args)
	}
}

func TestAResultSaysWhenItCannotBeUndone(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	r.call("host_write", object{"path": "earlier", "content": "x"})
	for tool, args := range map[string]object{
		"host_write": {"path": "large/f", "content": "x"}, "host_delete": {"path": "large", "recursive": true},
	} {
		plant(t, r.server.Dir(), "large/f", strings.Repeat("x", 1<<20+1))
		result := r.call(tool, args)
		assert.Nil(t, result["change"])
		assert.Contains(t, result["note"], "cannot be undone")
		assert.Contains(t, r.fails("not_found", "host_undo", nil), "cannot be undone")
	}
	assert.Equal(t, "x", r.contentOf("earlier"))
}

func TestUndoForgetsTheOldestChangesFirst(t *testing.T) {
	t.Parallel()
	fake := newRun(t, setup{config: func(c *tools.Config) {
		c.Hosts[0].Link, c.Record = hosttest.NewFake(t), receipt.KeepCalls
	}})
	for i := range 34 { // each keeps half a MiB
		fake.call("host_write", object{"path": "/etc/f", "content": strings.Repeat(fmt.Sprint(i%10), 256<<10)})
	}
	assert.Contains(t, fake.fails("not_found", "host_undo", object{"change": "c2"}), "room in memory")
	fake.fails("file_changed", "host_undo", object{"change": "c5"})
	fake.call("host_undo", nil)
}

func TestAnApproverSeesWhatAnUndoWillDo(t *testing.T) {
	t.Parallel()
	r, a := newApprovedRun(t, hosttest.Options{})
	plant(t, r.server.Dir(), "f", "a\n")
	r.call("host_write", object{"path": "f", "content": "[secret:db]\n"})
	a.meanwhile = func() {
		assert.Equal(t, "\\ Undoes host_write, change c1\n--- f\n+++ f\n@@ -1 +1 @@\n-[masked:db]\n+a\n", a.diff)
		a.meanwhile = nil
		r.call("host_write", object{"path": "later", "content": "x"})
	}
	r.call("host_undo", nil)
	assert.Equal(t, "a\nx", r.contentOf("f")+r.contentOf("later"))
}

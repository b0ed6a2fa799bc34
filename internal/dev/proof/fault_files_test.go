//go:build linux

package proof_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

const oldContent = "old\n"

// newContent takes several blocks of a disk, so that one can run out within it.
func newContent() string { return "new " + padding(9000) }

// A change is what an errand does to files/to/file, on the server or in scratch.
// Its source is files/from on the other side.
type change struct {
	mode    fs.FileMode // over SFTP, a file with rights for its group is refilled
	linked  bool        // it has a second name, so no rename can replace it
	appends bool
	local   bool
	checked bool // the server keeps a copy of the old file meanwhile
	undone  bool // by its check or by a second call, so that the old content is the outcome
	deletes bool
}

func fileErrands() (all []errand) {
	write := func(more bool) order {
		return order{"host_write", args{"path": "files/to/file", "content": newContent(), "append": more}}
	}
	put := func(name string) order {
		return order{"host_put", args{"local": "files/from" + name, "remote": "files/to"}}
	}
	get := func(name string) order {
		return order{"host_get", args{"remote": "files/from" + name, "local": "files/to"}}
	}
	for _, backend := range []errand{{Name: "shell/", server: hosttest.Options{NoSFTP: true}}, {Name: "SFTP/", server: hosttest.Options{SFTPOnly: true}}} {
		add := func(name string, o order, c change) {
			all = append(all, errand{Name: backend.Name + name, Calls: []order{o}, server: backend.server, change: &c})
		}
		add("write", write(false), change{mode: 0o640})
		add("write in place", write(false), change{mode: 0o640, linked: true})
		add("append", write(true), change{mode: 0o640, appends: true})
		add("put a file", put("/file"), change{mode: 0o600})
		add("put a folder", put(""), change{mode: 0o600})
		add("get a file", get("/file"), change{mode: 0o640, local: true})
		add("get in place", get("/file"), change{mode: 0o640, local: true, linked: true})
		add("get a folder", get(""), change{mode: 0o640, local: true})

		addUndone := func(name string, o order, deletes bool) {
			c := change{mode: 0o640, undone: true, deletes: deletes}
			all = append(all, errand{Name: backend.Name + name, Calls: []order{o, {"host_undo", args{}}}, server: backend.server, change: &c})
		}
		addUndone("undo a delete", order{"host_delete", args{"path": "files/to/file"}}, true)
		if backend.server.SFTPOnly {
			continue
		}
		addUndone("undo a write", write(false), false)
		for _, check := range []string{"true", "false"} {
			o := write(false)
			o.Args["check"] = check
			add("check "+check, o, change{mode: 0o640, checked: true, undone: check == "false"})
		}
	}
	return all
}

// ends returns the folders that the errand copies from and to.
func (tr trial) ends() (from, to string) {
	from, to = filepath.Join(tr.dir, "scratch"), tr.server.Dir()
	if tr.change.local {
		from, to = to, from
	}
	return from + "/files/from", to + "/files/to"
}

func (tr trial) plantFiles() {
	from, to := tr.ends()
	writeFile(tr.t, from+"/file", newContent())
	writeFile(tr.t, from+"/sub/fresh", newContent())
	writeFile(tr.t, to+"/file", oldContent)
	require.NoError(tr.t, os.Chmod(to+"/file", tr.change.mode))
	if tr.change.linked {
		require.NoError(tr.t, os.Link(to+"/file", to+"/twin"))
	}
}

// hiddenBelow returns the staged files and folders in a tree.
func hiddenBelow(top string) (found []string) {
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
		if staging.Is(path) {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// judgeFiles checks the destination, once the run's receipt has been recovered.
// The server may still be working off what it was sent.
func (tr trial) judgeFiles(succeeded bool, log []receipt.Call) {
	require.EventuallyWithT(tr.t, func(t *assert.CollectT) {
		require.Empty(t, processesOf(tr.server), "a script outlives its link, but ends")
		tr.inspect(t, succeeded, log)
	}, 20*time.Second, 10*time.Millisecond)
}

func contentOf(path string) string {
	data, _ := os.ReadFile(path) // a folder, or no file, counts as empty
	return string(data)
}

// inspectBackups judges what a write with a check has left, when its file holds got.
func (tr trial) inspectBackups(t *assert.CollectT, got string) {
	if backups := hiddenBelow(filepath.Dir(tr.server.Dir()) + "/tmp"); !tr.serverKilled {
		assert.Empty(t, backups)
		assert.True(t, got == oldContent || !tr.change.undone, "the server takes back what has not passed")
	} else if tr.change.undone && got != oldContent {
		require.Len(t, backups, 1)
		assert.Equal(t, oldContent, contentOf(backups[0]), "a killed server has left the old content")
	}
}

func (tr trial) inspect(t *assert.CollectT, succeeded bool, log []receipt.Call) {
	_, to := tr.ends()
	want, got, left := newContent(), contentOf(to+"/file"), hiddenBelow(to)
	if tr.change.appends {
		want = oldContent + want
	}
	if succeeded && tr.change.undone {
		require.Equal(t, oldContent, got)
	} else if succeeded {
		require.Equal(t, want, got, "a call that succeeds has had its effect, once")
	}
	if got != oldContent || len(left) > 0 {
		require.NotEmpty(t, log, "a call that was sent is in the log")
	}
	require.LessOrEqual(t, len(log), len(tr.Calls))
	if tr.change.checked {
		tr.inspectBackups(t, got)
	}

	hasCopy, hasRights := tr.inspectLeftovers(t, left, log)
	info, err := os.Stat(to + "/file")
	if tr.change.deletes && errors.Is(err, fs.ErrNotExist) {
		return
	}
	require.NoError(t, err)
	if got != oldContent && got != want {
		assert.True(t, tr.change.linked || tr.change.appends, "a file that a rename can replace is old or new")
		for i := range len(got) {
			require.True(t, i < len(want) && got[i] == want[i] || i < len(oldContent) && got[i] == oldContent[i],
				"byte %d is old or new", i)
		}
		assert.True(t, hasCopy, "a torn file has all its content staged")
	}
	if fresh, err := os.ReadFile(to + "/sub/fresh"); err == nil {
		assert.Len(t, fresh, len(newContent()), "a new file is absent or whole")
	}
	assert.True(t, info.Mode() == tr.change.mode || hasRights && info.Mode()&^tr.change.mode == 0, "the mode is %s", info.Mode())
	aside, _ := filepath.Glob(tr.dir + "/.hostlink-*")
	assert.Empty(t, aside, "the recovery clears the run's folder")
}

// inspectLeftovers judges staged files, and reports whether they hold the new content and the old mode.
func (tr trial) inspectLeftovers(t *assert.CollectT, left []string, log []receipt.Call) (hasCopy, hasRights bool) {
	for _, path := range left {
		if tr.errand.server.SFTPOnly && filepath.Base(path) == staging.LockOf("file") {
			_ = os.Remove(path) // or the next writer would wait ten seconds to take it over
			continue
		}
		assert.True(t, slices.ContainsFunc(log, func(line receipt.Call) bool {
			return line.Staged != "" && strings.Contains(path, "/"+line.Staged)
		}), "the log names %s", path)
		assert.True(t, !tr.change.local || strings.HasSuffix(path, staging.Whole), "the recovery clears %s", path)
		hasCopy = hasCopy || contentOf(path) == newContent()
		if info, err := os.Stat(path); err == nil && strings.HasSuffix(path, staging.Original) {
			hasRights = info.Mode() == tr.change.mode
		}
	}
	return hasCopy, hasRights
}

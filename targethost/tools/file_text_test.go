package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// textOf makes a call that must succeed, and returns its text form.
func (r *testRun) textOf(ctx context.Context, name string, args object) string {
	r.tb.Helper()
	raw, err := json.Marshal(args)
	require.NoError(r.tb, err)
	text, err := r.CallText(ctx, name, raw)
	require.NoError(r.tb, err)
	return text
}

func TestAFileIsReadByLines(t *testing.T) {
	t.Parallel()
	for _, options := range []hosttest.Options{{NoSFTP: true}, {SFTPOnly: true}} {
		r := newRun(t, setup{server: options, config: func(c *tools.Config) {
			c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("two", "first half\nsecond half")}}
		}})
		plant(t, r.server.Dir(), "f", "a\ncaf\xe9\nkey=first half\nsecond half\ne\nf")
		read := func(args object) string {
			args["path"] = "f"
			return r.textOf(t.Context(), "host_read", args)
		}
		assert.Equal(t, "1\ta\n2\tcaf\\xe9\n⟦more at line 3; the file has 37 bytes⟧", read(object{"lines": 2}))
		assert.Equal(t, "3\tkey=[masked:two]\n5\te\n⟦more at line 6; the file has 37 bytes⟧", read(object{"line": 3, "lines": 3}))
		assert.Equal(t, "4\t\n5\te\n⟦more at line 6; the file has 37 bytes. "+
			"This page starts inside the secret [masked:two], whose rest is left out.⟧", read(object{"line": 4, "lines": 2}))
		assert.Equal(t, "5\te\n6\tf\n⟦end of file, with no line end; 37 bytes⟧", read(object{"line": -2}))
		assert.Equal(t, "⟦end of file; 37 bytes⟧", read(object{"line": 9}))
		assert.Equal(t, object{"content": "e\n", "size": 37.0, "first_line": 5.0, "next_offset": 36.0},
			r.call("host_read", object{"path": "f", "line": 5, "lines": 1}))
		r.fails("bad_arguments", "host_read", object{"path": "f", "line": 2, "offset": 2})
	}
}

func TestFilePagesFitAClientAndSkipNothing(t *testing.T) {
	t.Parallel()
	const size = 40_000
	r, ctx := newRun(t, setup{}), tools.WithLimits(t.Context(), tools.Limits{Size: size})
	content := strings.Repeat("\x01\"<\n", 20_000)
	plant(t, r.server.Dir(), "escaped", content)
	for i := range 400 {
		plant(t, r.server.Dir(), fmt.Sprintf("d/%03d%s", i, strings.Repeat(`"`, 100)), "")
	}
	follow := func(tool, path string, each func(page object)) {
		for next := any(0); next != nil; {
			args, err := json.Marshal(object{"path": path, "offset": next})
			require.NoError(t, err)
			raw, err := r.Call(ctx, tool, args)
			require.NoError(t, err)
			require.LessOrEqual(t, len(raw), size)
			var page object
			require.NoError(t, json.Unmarshal(raw, &page))
			require.NotContains(t, page, "truncated")
			each(page)
			next = page["next_offset"]
		}
	}
	var read strings.Builder
	follow("host_read", "escaped", func(page object) { read.WriteString(page["content"].(string)) })
	assert.Equal(t, content, read.String())
	listed := 0
	follow("host_ls", "d", func(page object) {
		for _, entry := range page["entries"].([]any) {
			require.Equal(t, fmt.Sprintf("%03d", listed), entry.(object)["name"].(string)[:3])
			listed++
		}
	})
	assert.Equal(t, 400, listed)

	lines := strings.Split(r.textOf(ctx, "host_read", object{"path": "escaped"}), "\n")
	assert.Equal(t, fmt.Sprintf("⟦more at line %d; the file has 80000 bytes⟧", len(lines)), lines[len(lines)-1])
}

func TestAListingReadsAsFromLs(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	r.call("host_run", object{"command": `mkdir d; cd d; echo hi >run; mkfifo 'a
b'; chmod 4754 run; chmod 600 a*; TZ=UTC0 touch -t 202001020304 *`})
	assert.Equal(t, "prw-------       0 2020-01-02 03:04 \"a\\nb\"\n-rwsr-xr--       3 2020-01-02 03:04 run\n"+
		"⟦2 entries, times in UTC⟧", r.textOf(t.Context(), "host_ls", object{"path": "d"}))
}

func TestSeveralEditsApplyAllOrNoneAndShowTheirDiff(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	conf := "top\none\nport 80\npassword " + r.password + "\ntwo\nthree\nfour\ndebug\nend\nlast\n"
	plant(t, r.server.Dir(), "conf", conf)
	edits := []object{{"old": "port 80", "new": "port 81"}, {"old": "81", "new": "8080"}, {"old": "debug\n", "new": ""}}
	failing := slices.Concat(edits, []object{{"old": "missing", "new": ""}})
	assert.Contains(t, r.fails("no_match", "host_edit", object{"path": "conf", "edits": failing}), "edit 4")
	r.fails("bad_arguments", "host_edit", object{"path": "conf", "edits": edits, "old": "top", "new": ""})
	r.fails("bad_arguments", "host_edit", object{"path": "conf", "old": "top"})
	assert.Equal(t, conf, contentOf(t, r.server.Dir(), "conf"))

	assert.Equal(t, object{"replaced": 3.0, "change": "c1", "diff": "@@ -2,3 +2,3 @@\n one\n-port 80\n+port 8080\n password " + maskedPassword +
		"\n@@ -7,3 +7,2 @@\n four\n-debug\n end\n"}, r.call("host_edit", object{"path": "conf", "edits": edits}))
	assert.Contains(t, r.fails("no_match", "host_edit", object{"path": "conf", "old": "password  " + maskedPassword, "new": ""}),
		"4\tpassword "+maskedPassword)
	r.leavesNo(r.password)
}

func TestACopySaysWhatItChanged(t *testing.T) {
	t.Parallel()
	var classes []approval.Class
	r := newRun(t, setup{config: func(c *tools.Config) { c.Approval = noting(&classes) }})
	for _, name := range []string{"index", "new", "debug.log"} {
		plant(t, r.Scratch(), "site/"+name, name)
	}
	for _, name := range []string{"index", "old", "access.log"} {
		plant(t, r.server.Dir(), "www/"+name, name)
	}
	args := object{"local": "site", "remote": "www", "exclude": []string{"*.log"}, "delete": true, "dry_run": true}
	local := filepath.Join(r.Scratch(), "site")
	assert.Equal(t, "new\ndeleted old\n⟦dry run, nothing done: 1 file copied, 3 bytes; 1 unchanged; 1 deleted; local is "+local+"⟧",
		r.textOf(t.Context(), "host_put", args))
	args["dry_run"] = false
	assert.Equal(t, object{
		"files": 1.0, "bytes": 3.0, "unchanged": 1.0, "local": local, "changed": []any{"new"}, "deleted": []any{"old"},
		"change": "c1",
	}, r.call("host_put", args))
	assert.Equal(t, []approval.Class{approval.Write, approval.Destructive}, classes)
	assert.FileExists(t, r.server.Dir()+"/www/access.log")
	assert.Contains(t, r.fails("outside_scratch", "host_put", object{"local": "/etc/hosts", "remote": "x"}), r.Scratch())
}

func TestASlashAfterBothPathsDeletesNothingAndSaysWhereTheFolderWent(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.Scratch(), "blog/new", "new")
	plant(t, r.server.Dir(), "blog/blog/settings", "mine")
	r.fails("bad_arguments", "host_put", object{"local": "blog/", "remote": "blog/", "delete": true})
	r.call("host_put", object{"local": "./", "remote": "all/", "delete": true})
	assert.Contains(t, r.call("host_put", object{"local": "blog/", "remote": "blog/"})["note"], "at: blog/blog")
	assert.Equal(t, "mine", contentOf(t, r.server.Dir(), "blog/blog/settings"))
	assert.Equal(t, "new", contentOf(t, r.server.Dir(), "blog/blog/new"))
}

func TestAnUndoAfterADownloadIntoAProjectTakesNoEarlierChange(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: func(c *tools.Config) { c.Scratch = t.TempDir() }})
	written := r.call("host_write", object{"path": "f", "content": "a"})
	r.call("host_get", object{"remote": "f", "local": "f"})
	assert.Contains(t, r.fails("not_found", "host_undo", object{}), "on this computer")
	r.call("host_undo", object{"change": written["change"]})
}

func TestAnEscapeIsNotWrittenBack(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.server.Dir(), "menu", "caf\xe9\nprice 1\n")
	assert.Contains(t, r.textOf(t.Context(), "host_read", object{"path": "menu"}), `caf\xe9`)
	r.fails("bad_arguments", "host_write", object{"path": r.server.Dir() + "/menu", "content": `caf\xe9` + "\nprice 2\n"})
	r.call("host_edit", object{"path": "menu", "old": "1", "new": "2"})
	assert.Equal(t, "caf\xe9\nprice 2\n", contentOf(t, r.server.Dir(), "menu"))
	meant := `printf 'caf\xe9'`
	r.call("host_write", object{"path": "script", "content": meant})
	r.call("host_write", object{"path": "menu", "content": meant, "append": true})
	r.call("host_delete", object{"path": "menu"})
	r.call("host_write", object{"path": "menu", "content": meant})
}

func TestAFirstCopyOfManyFilesIsACount(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	for i := range 22 {
		plant(t, r.Scratch(), fmt.Sprint("site/", i), "x")
	}
	args := object{"local": filepath.Join(r.Scratch(), "site"), "remote": "www"}
	assert.Equal(t, "⟦22 files copied, 22 bytes; change c1⟧", r.textOf(t.Context(), "host_put", args))
}

// noting returns a policy that allows all, and notes the classes of what it is asked.
func noting(classes *[]approval.Class) approval.Policy {
	return approval.Policy{Ask: approval.AskWrite | approval.AskDestructive, Approver: approval.ApproverFunc(
		func(_ context.Context, request approval.Request) (approval.Decision, error) {
			*classes = append(*classes, request.Class)
			return approval.Decision{Allowed: true}, nil
		})}
}

func TestADownloadSparesWhatMattersInAPersonsFolder(t *testing.T) {
	t.Parallel()
	project := t.TempDir()
	var classes []approval.Class
	r := newRun(t, setup{config: func(c *tools.Config) { c.Scratch, c.Approval = project, noting(&classes) }})
	guarded := []string{".git/hooks/pre-commit", ".mcp.json", "app/.git/config", "settings/client.json", "app/conf"}
	for _, name := range guarded {
		plant(t, project, name, "mine")
		plant(t, r.server.Dir(), "tree/"+name, "theirs")
	}
	for link, target := range map[string]string{"hooks": ".git/hooks", ".client": "settings", "later": ".new"} {
		require.NoError(t, os.Symlink(target, filepath.Join(project, link)))
	}
	require.NoError(t, os.Symlink(".git", r.server.Dir()+"/tree/link"))
	plant(t, r.server.Dir(), "tree/app/conf", r.password)
	plant(t, r.server.Dir(), "tree/app/.fresh", r.password)

	result := r.call("host_get", object{"remote": "tree", "local": "."})
	assert.Equal(t, []any{"app/.fresh"}, result["changed"])
	assert.Equal(t, []any{".git", ".mcp.json", "app/.git", "app/conf", "link", "settings"}, result["skipped"])
	assert.Regexp(t, `not exact copies: app/\.fresh\. .*local file: app/conf\.`, result["note"])
	assert.Equal(t, []approval.Class{approval.Write}, classes)
	for _, local := range []string{
		".", ".mcp.json", "hooks/pre-commit", "app/.GIT/config", "new/../.mcp.json", "later", filepath.Join(project, ".env"),
	} {
		r.fails("outside_scratch", "host_get", object{"remote": "tree/.mcp.json", "local": local})
	}
	r.fails("masked_content", "host_get", object{"remote": "tree/app/conf", "local": "app"})
	require.NoError(t, os.RemoveAll(r.server.Dir()+"/tree/app/.git"))
	assert.NotContains(t, r.call("host_get", object{"remote": "tree/app", "local": "app", "delete": true}), "deleted")
	for _, name := range guarded {
		assert.Equal(t, "mine", contentOf(t, project, name), name)
	}
	for _, definition := range r.Definitions() {
		assert.False(t, definition.Name == "host_get" && definition.ReadOnly)
	}
}

func TestAScratchFolderMayNotReachWhatIsPrivate(t *testing.T) {
	top := t.TempDir()
	t.Setenv("HOME", top+"/users/me")
	plant(t, top, "keys/id", "")
	plant(t, top, "project/.git/config", "")
	require.NoError(t, os.Symlink("keys", top+"/alias"))
	config := tools.Config{Receipt: newRun(t, setup{}).recorder, Dir: top + "/work/run", Private: []string{top + "/keys/id", top + "/own"}}
	for _, folder := range []string{
		"users", "users/me", "users/me/.ssh", "keys", "alias", "own/sub", "work", "work/run/receipts/x", "project/.git",
	} {
		config.Scratch = filepath.Join(top, folder)
		_, err := tools.NewSet(config)
		require.ErrorIs(t, err, tools.ErrBadArguments, folder)
	}
	config.Scratch = top + "/users/me/project"
	set, err := tools.NewSet(config)
	require.NoError(t, err)
	assert.Equal(t, config.Scratch, set.Scratch())
	require.NoError(t, set.Close())
}

func TestAnEditUncoversNoFoundSecret(t *testing.T) {
	t.Parallel()
	const value = "kq83-vmz0-plw7-xx41"
	r := newRun(t, setup{config: func(c *tools.Config) { c.MaskFound = true }})
	plant(t, r.server.Dir(), "env", "DB_PASSWORD="+value+"\n")
	rename := object{"old": "DB_PASSWORD=", "new": "COLOUR="}
	message := r.fails("no_match", "host_edit", object{"path": "env", "edits": []object{rename, {"old": "colour=", "new": ""}}})
	assert.Contains(t, message, "COLOUR=[masked:")
	assert.NotContains(t, message, value)
	assert.NotContains(t, r.textOf(t.Context(), "host_edit", object{"path": "env", "edits": []object{rename}}), value)
}

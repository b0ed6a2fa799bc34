package tools_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// kept makes a call, and returns what the log keeps of its content.
func (r *testRun) kept(name string, args object) receipt.Content {
	r.tb.Helper()
	r.call(name, args)
	log := r.log("server")
	return log[len(log)-1].Content
}

// changed makes a call, and returns its changes as text.
func (r *testRun) changed(name string, args object) string {
	r.tb.Helper()
	size := func(size *int64) string {
		if size == nil {
			return "-"
		}
		return fmt.Sprint(*size)
	}
	var text strings.Builder
	for _, c := range r.kept(name, args).Changes {
		names := strings.Join(strings.Fields(c.From+" "+c.Path+" "+c.Name), " ")
		fmt.Fprintf(&text, "%s %s %s %s\n%s", c.Action, names, size(c.OldSize), size(c.NewSize), c.Diff)
	}
	return text.String()
}

func TestRecordOfEachFileTool(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.Scratch(), "site/a", "new\n")
	plant(t, r.Scratch(), "site/sub/b", "b\n")
	plant(t, r.server.Dir(), "www/stale", "x")
	plant(t, r.server.Dir(), "binary", "a\x00b")
	plant(t, r.server.Dir(), "large", strings.Repeat("x\n", 128<<10)+"x")
	for _, step := range []struct {
		tool string
		args object
		want string
	}{
		{"host_write", object{"path": "f", "content": "a\nb\n"}, "created f - 4\n@@ -0,0 +1,2 @@\n+a\n+b\n"},
		{"host_write", object{"path": "f", "content": "a\nc\n"}, "written f 4 4\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{"host_write", object{"path": "f", "content": "d\n", "append": true},
			"written f 4 6\n@@ -1,2 +1,3 @@\n a\n c\n+d\n"},
		{"host_edit", object{"path": "f", "old": "a\nc\n", "new": ""}, "written f 6 2\n@@ -1,3 +1 @@\n-a\n-c\n d\n"},
		{"host_put", object{"local": "site/a", "remote": "f"}, "written f 2 4\n@@ -1 +1 @@\n-d\n+new\n"},
		{"host_put", object{"local": "site/a", "remote": "f"}, ""},
		{"host_write", object{"path": "binary", "content": "g\n"}, "written binary 3 2\n"},
		{"host_write", object{"path": "large", "content": "y", "append": true}, "written large 262145 262146\n"},
		{"host_move", object{"path": "f", "to": "binary"},
			"deleted binary 2 -\n@@ -1 +0,0 @@\n-g\nmoved f binary - -\n"},
		{"host_delete", object{"path": "binary"}, "deleted binary 4 -\n@@ -1 +0,0 @@\n-new\n"},
		{"host_put", object{"local": "site", "remote": "www", "dry_run": true}, ""},
		{"host_put", object{"local": "site", "remote": "www", "delete": true},
			"deleted www stale 1 -\n@@ -1 +0,0 @@\n-x\n\\ No newline at end of file\n" +
				"created www a - 4\n@@ -0,0 +1 @@\n+new\ncreated www sub/b - 2\n@@ -0,0 +1 @@\n+b\n"},
		{"host_delete", object{"path": "www", "recursive": true},
			"deleted www - -\ndeleted www a - -\ndeleted www sub/b - -\n"},
	} {
		assert.Equal(t, step.want, r.changed(step.tool, step.args), "%s %v", step.tool, step.args)
	}
	r.fails("no_match", "host_edit", object{"path": "large", "old": "z", "new": ""})
	log := r.log("server")
	assert.Empty(t, log[len(log)-1].Changes)
}

func TestRecordOfAWriteTakesNoMoreCommands(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	r.call("host_write", object{"path": "f", "content": strings.Repeat("x\n", 128<<10)})
	before := r.server.Counts().Commands
	assert.Equal(t, 128<<10, strings.Count(r.changed("host_write", object{"path": "f", "content": "y\n"}), "\n-x"))
	assert.Equal(t, before+1, r.server.Counts().Commands)
}

func TestRecordOverSFTP(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{server: hosttest.Options{SFTPOnly: true}})
	assert.Equal(t, "created f - 2\n@@ -0,0 +1 @@\n+a\n", r.changed("host_write", object{"path": "f", "content": "a\n"}))
	assert.Equal(t, "written f 2 3\n@@ -1 +1 @@\n-a\n+bb\n",
		r.changed("host_write", object{"path": "f", "content": "bb\n"}))
	assert.Equal(t, "deleted f 3 -\n@@ -1 +0,0 @@\n-bb\n", r.changed("host_delete", object{"path": "f"}))
	plant(t, r.server.Dir(), "www/sub/b", "b\n")
	assert.Equal(t, "deleted www - -\ndeleted www sub/b - -\n",
		r.changed("host_delete", object{"path": "www", "recursive": true}))
}

func TestRecordOfARunnersOwnTool(t *testing.T) {
	t.Parallel()
	rotate := tools.New(tools.Spec[struct{}]{Name: "rotate"}, func(ctx context.Context, c *tools.Call, none struct{}) (struct{}, error) {
		files := c.Host().Files()
		_, err := files.Write(ctx, "f", strings.NewReader("a\n"), hostfs.WriteOptions{})
		return none, cmp.Or(err, files.Edit(ctx, "f", func([]byte) ([]byte, error) { return []byte("b\n"), nil }),
			files.Move(ctx, "f", "g"), files.Delete(ctx, "g"))
	})
	r := newRun(t, setup{config: func(c *tools.Config) { c.Tools = []tools.Tool{rotate} }})
	assert.Equal(t, "created f - 2\n@@ -0,0 +1 @@\n+a\nwritten f 2 2\n@@ -1 +1 @@\n-a\n+b\nmoved f g - -\n"+
		"deleted g 2 -\n@@ -1 +0,0 @@\n-b\n", r.changed("rotate", object{}))
}

func TestRecordLevels(t *testing.T) {
	t.Parallel()
	input := &receipt.Excerpt{Text: "in\n"}
	output := receipt.Output{Stdout: input, Stderr: &receipt.Excerpt{Text: "err\n"}}
	for level, want := range map[receipt.Level]receipt.Content{
		receipt.KeepCalls: {}, "": {Input: input}, receipt.KeepAll: {Input: input, Output: output},
	} {
		r := newRun(t, setup{config: func(c *tools.Config) { c.Record = level }})
		assert.Equal(t, want, r.kept("host_run", object{"command": "cat; echo err >&2", "stdin": "in\n"}), level)
		changes := r.changed("host_write", object{"path": "f", "content": "a"})
		assert.Equal(t, level == receipt.KeepCalls, changes == "", level)
	}
}

func TestRecordIsMaskedBeforeItIsCut(t *testing.T) {
	t.Parallel()
	const found, written, standIn = "kT9vQ2xLm7Rw4zHp", "zR4nW8cJ1yBd6sXf", "s3cret-of-the-db"
	for _, maskFound := range []bool{false, true} {
		r := newRun(t, setup{config: func(c *tools.Config) {
			c.Record, c.MaskFound = receipt.KeepAll, maskFound
			c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("db", standIn), Hosts: []string{"server"}}}
		}})
		// The name that gives the secret away lies far before the end, and the cut falls inside it.
		plant(t, r.server.Dir(), "long", "API_TOKEN="+found+"\n"+strings.Repeat("x\n", 50<<10)+
			found+strings.Repeat("\n", 4<<10-8))
		end := r.kept("host_run", object{"command": "cat long"}).Stdout
		assert.Len(t, end.Text, 4<<10)
		assert.Greater(t, end.LeftOut, int64(100<<10))

		job := r.call("host_run", object{"command": "tail -c 4104 long | head -1", "background": true})
		assert.Nil(t, r.kept("host_output", object{"output_id": job["output_id"], "until_exit": true}).Stdout)

		plant(t, r.server.Dir(), "env", "PASSWORD="+found+"\n"+r.password+"\n")
		diff := r.changed("host_write", object{"path": "env", "content": "PASSWORD=" + written + "\n[secret:db]\n"})
		assert.Regexp(t,
			`-PASSWORD=\[masked:.*\n-\[masked:server.password]\n\+PASSWORD=\[masked:.*\n\+\[masked:db]`, diff)

		stdin := "PASSWORD=[secret:db]\n" + written + "\n" + strings.Repeat("\n", 64<<10)
		input := r.kept("host_run", object{"command": "head -2; cat >/dev/null", "stdin": stdin}).Input
		assert.Regexp(t, `^PASSWORD=\[secret:db]\n\[masked:`, input.Text)
		assert.Len(t, input.Text, 64<<10)

		require.NoError(t, r.Close())
		var ends []string
		for event, err := range receipt.Events(r.dir) {
			require.NoError(t, err)
			ends = append(ends, event.Stdout.Text)
		}
		assert.Regexp(t, `^\[masked:.*]\n$`, strings.Join(ends, ""))
		for _, secret := range []string{found[8:], written, standIn, r.password} {
			r.leavesNo(secret)
		}
	}
}

func TestRecordHasADetachedJobsOutputOnce(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: func(c *tools.Config) { c.Record = receipt.KeepAll }})
	id := r.call("host_run", object{"command": "echo done", "detach": true})["output_id"]
	wait := object{"output_id": id, "until_exit": true}
	assert.Equal(t, &receipt.Excerpt{Text: "done\n"}, r.kept("host_output", wait).Stdout)
	assert.Nil(t, r.kept("host_output", wait).Stdout)
}

func TestAJobsLineLeadsToItsEnd(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"background", "detach"} {
		r := newRun(t, setup{})
		id := r.call("host_run", object{"command": "exit 3", kind: true})["output_id"]
		r.call("host_output", object{"output_id": id, "until_exit": true})
		require.NoError(t, r.Close())

		ends, err := receipt.JobEnds(r.dir, "server")
		require.NoError(t, err)
		assert.Equal(t, new(3), ends[r.log("server")[0].OutputID].ExitStatus, kind)
		var page strings.Builder
		require.NoError(t, receipt.Show(&page, r.dir))
		assert.Regexp(t, `"exit 3".*\n +\S+  ended as \S+: exit 3`, page.String())
	}
}

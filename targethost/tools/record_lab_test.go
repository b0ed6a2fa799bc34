//go:build lab

package tools_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestLabRecordOfFilesThatOnlyRootCanRead(t *testing.T) {
	const dir = "/var/record"
	t.Cleanup(func() { lab.Root(t, "rm -rf "+dir) })
	lab.Root(t, "mkdir "+dir+"; cd "+dir+"; echo a >secret; echo a >drop; chmod 600 secret; chmod 622 drop")
	r := newRun(t, setup{link: func(c *targethost.Config) {
		*c = lab.Config(t, lab.Host{})
		c.Workdir = dir
	}})
	assert.Equal(t, "written secret 2 2\n@@ -1 +1 @@\n-a\n+b\n",
		r.changed("host_write", object{"path": "secret", "content": "b\n", "sudo": true}))
	assert.Equal(t, "written drop 2 2\n", r.changed("host_write", object{"path": "drop", "content": "b\n"}),
		"a file that cannot be read is still written")
	assert.Equal(t, "deleted "+dir+" - -\ndeleted "+dir+" drop - -\ndeleted "+dir+" secret - -\n",
		r.changed("host_delete", object{"path": dir, "recursive": true, "sudo": true}))
}

// inOpenFolder returns a run in a folder that root has filled with script, and that anyone may change.
func inOpenFolder(t *testing.T, host lab.Host, script string) (_ *testRun, dir string) {
	t.Helper()
	dir = "/var/" + strings.ReplaceAll(t.Name(), "/", "-")
	t.Cleanup(func() { lab.Root(t, "rm -rf "+dir) })
	lab.Root(t, "mkdir -m 777 "+dir+" "+dir+"/www; cd "+dir+"; "+script)
	return newRun(t, setup{link: func(c *targethost.Config) {
		*c = lab.Config(t, host)
		c.Workdir = dir
	}}), dir
}

func TestLabADeleteThatCannotFinishDoesNotStart(t *testing.T) {
	r, dir := inOpenFolder(t, lab.Host{}, "cd www; mkdir cache empty; touch a cache/b z")
	held := func() string { return lab.Root(t, "cd "+dir+"/www; echo $(find . ! -name . | sort)") }
	before := held()
	assert.Contains(t, r.fails("permission_denied", "host_delete", object{"path": "www", "recursive": true}),
		"www/cache, so this deletion did not start")
	assert.Equal(t, before, held())

	plant(t, r.Scratch(), "site/new", "new\n")
	assert.Regexp(t, "after 1 file was copied.*www/cache, so this deletion did not start",
		r.fails("permission_denied", "host_put", object{"local": "site", "remote": "www", "delete": true}))
	r.call("host_undo", object{})
	assert.Equal(t, before, held())

	lab.Root(t, "rm "+dir+"/www/cache/b")
	r.call("host_delete", object{"path": "www", "recursive": true})
	assert.Contains(t, r.fails("permission_denied", "host_undo", object{}), "only root can give")
	assert.Empty(t, lab.Root(t, "ls -A "+dir))
}

func TestLabRecordOfADeleteThatFailsPartWay(t *testing.T) {
	for name, host := range map[string]lab.Host{"shell": {}, "SFTP": {Account: "sftponly", Port: lab.SFTPOnly}} {
		t.Run(name, func(t *testing.T) {
			// No look at the folders foresees a sticky one. Of the many files, some come before it.
			r, dir := inOpenFolder(t, host, "cd www; touch $(seq 20); mkdir -m 1777 sticky; touch sticky/b $(seq 21 40)")
			r.call("host_write", object{"path": "earlier", "content": "a\n"})
			_, err := r.try("host_delete", object{"path": "www", "recursive": true})
			require.ErrorContains(t, err, "a part of the folder may be gone")
			accounted, log := strings.Fields(lab.Root(t, "cd "+dir+"/www; find . -type f")), r.log("server")
			for _, change := range log[len(log)-1].Changes {
				accounted = append(accounted, "./"+change.Name)
			}
			assert.Len(t, accounted, 41)
			assert.Len(t, slices.Compact(slices.Sorted(slices.Values(accounted))), 41, "each file is there or in the log")
			assert.Contains(t, r.fails("not_found", "host_undo", object{}), "failed part-way", "and no earlier change is undone")
		})
	}
}

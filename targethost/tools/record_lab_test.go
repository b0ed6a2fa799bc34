//go:build lab

package tools_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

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

func TestLabRecordOfADeleteThatFailsPartWay(t *testing.T) {
	const dir = "/var/part-way"
	t.Cleanup(func() { lab.Root(t, "rm -rf "+dir) })
	lab.Root(t, "mkdir -m 777 "+dir+" "+dir+"/www; cd "+dir+"/www; mkdir roots; touch a roots/b z")
	r := newRun(t, setup{link: func(c *targethost.Config) {
		*c = lab.Config(t, lab.Host{})
		c.Workdir = dir
	}})
	deleted := func(code string, args object) (names []string) {
		r.fails(code, "host_delete", args)
		log := r.log("server")
		for _, change := range log[len(log)-1].Changes {
			names = append(names, change.Name)
		}
		return names
	}
	r.call("host_write", object{"path": "earlier", "content": "a\n"})
	assert.Empty(t, deleted("bad_arguments", object{"path": "www"}))
	assert.Equal(t, []string{"a", "z"}, deleted("permission_denied", object{"path": "www", "recursive": true}))
	assert.Empty(t, deleted("permission_denied", object{"path": "www", "recursive": true}))
	assert.Contains(t, r.fails("not_found", "host_undo", object{}), "failed part-way", "and no earlier change is undone")

	lab.Root(t, "touch "+dir+"/roots")
	r.call("host_delete", object{"path": "roots"})
	assert.Contains(t, r.fails("permission_denied", "host_undo", object{}), "only root can give")
}

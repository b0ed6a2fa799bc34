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

//go:build lab

package tools_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestLabAnAgentUsesADatabasesPasswordThatItNeverSees(t *testing.T) {
	const dir, asOwner = "/home/plain/shop", "cd /home/plain/shop; PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; runuser -u plain -- "
	password := "x7#" + rand.Text()
	env := "DEBUG=true\nDB_USER=shop\nDB_PASSWORD=" + password + "\n"
	lab.Root(t, fmt.Sprintf("mkdir %s; cd %[1]s; printf '%s' >.env; echo '%s' >pw; chown -R plain .", dir, env, password))
	t.Cleanup(func() { lab.Root(t, asOwner+"pg_ctl -D data -m immediate stop || true; rm -r "+dir) })
	lab.Root(t, asOwner+"initdb -D data -U shop -A scram-sha-256 --pwfile pw --no-sync --locale C; rm pw; "+
		asOwner+"pg_ctl -D data -l log -o '-k "+dir+" -h 127.0.0.1' -w start")

	r := newRun(t, setup{config: maskFound, link: func(c *targethost.Config) {
		*c = lab.Config(t, lab.Host{Account: "plain"})
		c.Workdir = dir
	}})
	call := func(tool string, args object) object {
		result := r.call(tool, args)
		require.NotContains(t, fmt.Sprint(result), password[3:11])
		return result
	}
	placeholder := mask.FoundPlaceholders(call("host_read", object{"path": ".env"})["content"].(string))[0]
	call("host_edit", object{"path": ".env", "old": "DEBUG=true", "new": "DEBUG=false"})
	call("host_write", object{"path": ".env.staging", "content": call("host_read", object{"path": ".env"})["content"]})
	assert.Equal(t, strings.Repeat(strings.Replace(env, "true", "false", 1), 2), lab.Root(t, "cd "+dir+"; cat .env .env.staging"))

	const query = "psql -h 127.0.0.1 -U shop -d postgres -Atwc 'select current_user'"
	assert.Contains(t, call("host_run", object{"command": query, "env": object{"PGPASSWORD": "a guess"}})["stderr"], "authentication failed")
	assert.Equal(t, "shop\n", call("host_run", object{"command": query, "env": object{"PGPASSWORD": placeholder}})["stdout"])
	r.leavesNo(password[3:11])
}

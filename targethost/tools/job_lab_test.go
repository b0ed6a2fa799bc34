//go:build lab

package tools_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func runInLab(t *testing.T, host lab.Host) *testRun {
	t.Helper()
	return newRun(t, setup{link: func(c *targethost.Config) { *c = lab.Config(t, host) }})
}

func TestLabDetachedJobsOfOtherAccounts(t *testing.T) {
	for account, args := range map[string]object{
		"root": {"sudo": true}, "plain": {"user": "plain"}, "nobody": {"user": "nobody", "cwd": "/"},
	} {
		t.Run(account, func(t *testing.T) {
			t.Parallel()
			first, later := runInLab(t, lab.Host{}), runInLab(t, lab.Host{Port: lab.Dropbear})
			args["command"], args["detach"], args["env"] = "id -un; sleep 600", true, object{"TOKEN": "not-for-the-log"}
			id := first.call("host_run", args)["output_id"].(string)
			require.True(t, strings.HasSuffix(id, "@"+account), id)
			require.NoError(t, first.Close())

			assert.Equal(t, account+"\n", later.call("host_output", object{"output_id": id, "wait_for": `\n`})["content"])
			assert.True(t, later.log("server")[0].Sudo)
			assert.Equal(t, "host_stop", later.call("host_stop", object{"output_id": id})["stopped"])
		})
	}
}

func TestLabUserAndTheNoteOnSudo(t *testing.T) {
	r := runInLab(t, lab.Host{})
	assert.Equal(t, "plain /home/plain\n⟦exit 0⟧", r.asText("host_run", object{"command": `echo "$(id -un) $HOME"`, "user": "plain"}))
	assert.Contains(t, r.call("host_run", object{"command": "sudo id"})["note"], "set sudo")
}

func TestLabFacts(t *testing.T) {
	for host, want := range map[lab.Host]string{
		{}:                                    "account admin (groups admin); workdir /home/admin; sudo works",
		{Account: "plain"}:                    "sudo is missing, or allows no shell",
		{Account: "busy", Port: lab.Dropbear}: "packages: apt",
	} {
		assert.Contains(t, runInLab(t, host).asText("host_list", object{"facts": true}), want)
	}
}

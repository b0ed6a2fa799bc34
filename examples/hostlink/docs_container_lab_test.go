//go:build lab && linux

package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

// agentsReport is what testdata/computer/contained notes when all is well.
func agentsReport(uid string) string { return "from " + uid + "\nadmin\n/socket/hostlink.sock\ndone\n" }

func (c *computer) containerPage(t *testing.T) {
	r := c.follow(t, "docs/container.md")
	c.inCheckout(t, r.Step("docker build"))
	require.NoError(t, os.WriteFile(r.Dir+"/compose.yaml", []byte(r.Step("services:")), 0o644))
	assert.Contains(t, r.Shell("! docker compose config"), "IDS", "without the ids, nothing may start")

	r.Shell("hostlink hostkey accept box --host-fingerprint SHA256:...\n" + r.Step("mkdir"))
	assert.Contains(t, r.Shell("docker compose config"), "stop_grace_period", "newer versions of Compose send Podman no default")
	run := r.Step("docker compose up")
	for range 2 { // the second finds the containers and the folders of the first
		r.Shell("rm -f work/scratch/report\n" + run)
		assert.Equal(t, agentsReport(c.uid), r.Shell("cat work/scratch/report"))
		assert.Regexp(t, `"state": +"completed?"`, r.Shell("cat work/receipts/receipt.json; hostlink receipt verify work"))
		r.Shell(`test ! -e "$XDG_RUNTIME_DIR/handoff"; test ! -e socket/hostlink.sock`)
	}

	root := c.root(t)
	root.Fit = []string{"hostlink handoff", "exec hostlink handoff"}
	root.Shell("useradd --user-group agent; useradd --user-group --groups agent link")
	root.Background(r.Step("setpriv"))
	agent := c.root(t)
	agent.Enter = append(agent.Enter, "setpriv", "--reuid", "agent", "--regid", "agent", "--init-groups")
	agent.Await("test -w /srv/run/hostlink.sock")
	assert.Regexp(t, `(?s)there and back\n.*receipts.*Permission denied`, agent.Shell(`cd /srv/run; export SOCKET=hostlink.sock LC_ALL=C
		mkdir scratch/up; echo there and back >scratch/up/file
		agent host_put '{"local": "up", "remote": "two-users"}'
		agent host_get '{"remote": "two-users", "local": "new/down"}'
		cat scratch/new/down/file; ! ls receipts`))
	bridged := clientOf(t, agent, "hostlink mcp --connect unix:/srv/run/hostlink.sock")
	assert.Equal(t, "admin\n", bridged.call("host_run", toolArgs{"command": "whoami"}).Stdout)
	bridged.leave()
}

// composeUp runs a handoff to the container page's set-up, and ends it as a person does.
func (c *computer) composeUp(t *testing.T, console *manual.Console, step, uid string) {
	t.Helper()
	console.Shell("rm -f work/scratch/report")
	up := typeAtTerminal(t, console, step)
	up.expect(`agent.1 exited with code 0`)
	assert.Equal(t, agentsReport(uid), console.Shell("cat work/scratch/report"))
	up.send("\x03")
	up.expect(`(?i)stopping`)
	console.Await("hostlink receipt verify work")
	_ = up.cmd.Wait() // versions of Compose differ on the status after an interrupt
	console.Shell(`test ! -e "$XDG_RUNTIME_DIR/handoff"`)
}

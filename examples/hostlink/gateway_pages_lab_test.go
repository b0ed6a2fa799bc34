//go:build lab && linux

package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/lab"
	"github.com/hostlink-sdk/hostlink/internal/manual"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// typeAtTerminal starts a step that the test then talks to.
func typeAtTerminal(t *testing.T, r *manual.Reader, step string) *dialogue {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := r.Command(ctx, "exec "+step)
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return &dialogue{t: t, cmd: cmd, in: terminal, out: terminal}
}

func TestLabGatewayPage(t *testing.T) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	r := manual.Follow(t, "docs/gateway.md", t.TempDir())
	r.Fit = []string{"web.example.com", lab.Env(t, "LAB_NEAR")}
	r.Env = []string{"HOSTLINK_HOME=", "XDG_CONFIG_HOME=", "DB_PASSWORD=of the database"}
	r.Shell("mkdir .ssh; cp $LAB/id .ssh/web")
	r.Shell(fmt.Sprintf("cd %q; export HOME=%q GOBIN=%q CGO_ENABLED=0\n", root, os.Getenv("HOME"), r.Dir) + r.Next())
	r.Background("exec " + r.Next())
	r.Await("hostlink hosts list")
	adding := typeAtTerminal(t, r, r.Next())
	adding.answer(regexp.QuoteMeta(lab.Env(t, "LAB_FINGERPRINT"))+`.*confirms that: `, "yes")
	adding.ends(0)

	started := regexp.MustCompile(`(?s)run: +(\w+).*token: +(\w+)`).FindStringSubmatch(r.Shell(r.Next()))
	require.Len(t, started, 3)
	client, err := api.NewClient(api.Endpoint{Address: "http://127.0.0.1:7422", Token: api.Hidden(started[2])})
	require.NoError(t, err)
	agent := gatewayAgent(t, "http://127.0.0.1:7422/mcp", client)
	assert.Equal(t, "admin\n", agent.call("host_run", toolArgs{"command": "whoami"}).Stdout)
	watching := typeAtTerminal(t, r, r.Next())
	waiting := agent.meanwhile(toolArgs{"command": "echo $((6*7))"})
	r.Env = append(r.Env, "RUN="+started[1], "ID="+watching.expect(pendingID))
	assert.Regexp(t, `host_run +0 .* whoami`, r.Shell(r.Next()))
	assert.Contains(t, <-waiting, "42")
	watching.send("\x03")
	watching.ends(0)

	assert.Regexp(t, `(?s)mode: +log-only.*missing: +web.*mode: +enforce\s+allow: +web`, r.Shell(r.Next()))
	assert.Contains(t, r.Shell(r.Next()), "[secret:db-password]")
	assert.Contains(t, r.Shell(r.Next()), `"id":"`+started[1])
}

func TestLabContainerPageWithTwoUsers(t *testing.T) {
	person, _ := daemonStages(t)
	r := manual.Follow(t, "docs/container.md", person.dir)
	r.Fit = []string{"admin@box", "admin@$LAB_NEAR --host-key $LAB/id --host-fingerprint $LAB_FINGERPRINT", "hostlink handoff", "exec hostlink handoff"}
	r.Shell(fmt.Sprintf(`mkdir -m 755 srv
		printf 'root:x:0:0::/:/bin/sh\nlink:x:%[1]d:%[1]d::/:/bin/false\n' >passwd
		printf 'link:x:%[1]d:\nagent:x:%[2]d:link\n' >group`, linkAccount, agentAccount))
	// The users, /srv and /run are this step's own.
	step := "mount --bind passwd /etc/passwd; mount --bind group /etc/group; mount --bind srv /srv; mount -t tmpfs none /run\n" + r.Next()
	require.NoError(t, os.WriteFile(person.path("step"), []byte(r.Fitted(step)), 0o600))
	r.Background("exec unshare --mount sh -e step")
	r.Await("test -S srv/run/hostlink.sock -a $(stat -c %a srv/run/hostlink.sock) = 660")

	run := person.path("srv/run")
	agent := gatewayAgent(t, "http://localhost/mcp", &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return agentAccount.dial(run + "/hostlink.sock")
		},
	})
	assert.Empty(t, agentAccount.shell(run, "mkdir scratch/up; echo there and back >scratch/up/file"))
	agent.call("host_put", toolArgs{"local": "up", "remote": "two-users"})
	agent.call("host_get", toolArgs{"remote": "two-users", "local": "new/down"})
	agent.call("host_run", toolArgs{"command": "rm -r two-users"})
	assert.Equal(t, "there and back\n", agentAccount.shell(run, "cat scratch/new/down/file"))
	assert.Contains(t, agentAccount.shell(run, "ls receipts"), "Permission denied")
}

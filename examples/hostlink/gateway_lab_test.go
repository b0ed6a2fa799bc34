//go:build lab && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/receipt"
)

// daemonStages builds the real programs, static, into a folder that every user
// may enter. It returns a stage for each, with the same home and environment.
func daemonStages(t *testing.T) (operator, daemon *stage) {
	t.Helper()
	dir, err := os.MkdirTemp("", "hl") //nolint:usetesting // its paths are private, and too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	build := exec.Command("go", "build", "-o", dir, ".", "../hostlinkd")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	operator, daemon = emptyStage(t, filepath.Join(dir, "hostlink"), dir), emptyStage(t, filepath.Join(dir, "hostlinkd"), dir)
	operator.env = append(operator.env, "PW="+lab.Env(t, "LAB_PASSWORD"), "PHRASE="+lab.Env(t, "LAB_PASSPHRASE"))
	return operator, daemon
}

// rekeyableServer starts an sshd of this test's own on the lab's server. rekey
// gives it a new host key, and returns that key's fingerprint.
func rekeyableServer(t *testing.T, port int) (rekey func() string) {
	t.Helper()
	dir := fmt.Sprintf("/run/rekeyed-%d", port)
	stop := fmt.Sprintf(`if [ -f %[1]s/pid ]; then kill $(cat %[1]s/pid); while [ -f %[1]s/pid ]; do sleep 0.05; done; fi; rm -rf %[1]s`, dir)
	t.Cleanup(func() { lab.Root(t, stop) })
	return func() string {
		return strings.TrimSpace(lab.Root(t, stop+fmt.Sprintf(`
			mkdir %[1]s; cd %[1]s
			ssh-keygen -q -t ed25519 -N '' -f key
			/usr/sbin/sshd -f /dev/null -p %[2]d -h %[1]s/key -o PidFile=%[1]s/pid -o UsePAM=yes -E %[1]s/log
			while [ ! -s pid ]; do sleep 0.05; done
			ssh-keygen -lf key.pub | cut -d' ' -f2`, dir, port)))
	}
}

func TestLabTwoAgentsShareAGateway(t *testing.T) {
	t.Parallel()
	const secret = "the-database's-own-password"
	operator, daemon := daemonStages(t)
	operator.env = append(operator.env, "DB="+secret)
	near, pin, password := lab.Env(t, "LAB_NEAR"), lab.Env(t, "LAB_FINGERPRINT"), lab.Env(t, "LAB_PASSWORD")
	serving := daemon.overPipes("--listen", "127.0.0.1:0")
	socket, loopback := serving.expect(`address=(unix:\S+)\n`), serving.expect(`address=(http:\S+)\n`)

	t.Log("saved hosts and a secret")
	rekey := rekeyableServer(t, 2290)
	firstKey := rekey()
	operator.succeed("hosts", "add", "web", "admin@"+near, "--host-fingerprint", pin,
		"--host-key", lab.Env(t, "LAB")+"/id_locked", "--host-passphrase", "PHRASE", "--host-sudo-password", "PW")
	operator.succeed("hosts", "add", "db", "plain@"+near+":2290", "--host-fingerprint", firstKey, "--host-password", "PW")
	operator.succeed("hosts", "add", "till", "nopass@"+near, "--host-fingerprint", pin, "--host-password", "PW", "--environment", "live")
	operator.succeed("secrets", "add", "dbpass", "--host", "db", "--from", "DB")

	t.Log("two agents, each with its own run")
	annRun, ann := operator.startRun(socket, "--allow", "web")
	bobRun, bob := operator.startRun(loopback, "--ask", "db=write")
	on := func(host, command string) toolArgs { return toolArgs{"host": host, "command": command} }
	assert.Equal(t, "root\n", ann.call("host_run", toolArgs{"host": "web", "command": "whoami", "sudo": true}).Stdout)
	assert.Contains(t, bob.call("host_run", on("web", "echo '"+password+"'")).Stdout, "[masked:")
	job := ann.call("host_run", toolArgs{"host": "web", "command": "sleep 7041", "background": true}).OutputID
	assert.Equal(t, "not_found", bob.try("host_stop", toolArgs{"host": "web", "output_id": job}).Code)
	assert.Contains(t, operator.asHolderOf(annRun.Token.Reveal()).refuses(1, "runs", "show", bobRun.ID), "forbidden")

	t.Log("network modes")
	assert.Equal(t, "denied", ann.try("host_run", on("db", "true")).Code)
	operator.succeed("runs", "network", annRun.ID, "log-only")
	assert.Equal(t, "plain\n", ann.call("host_run", on("db", "whoami")).Stdout)
	assert.Equal(t, "unknown_host", ann.try("host_run", on("till", "true")).Code)
	assert.Regexp(t, `(?s)allowed +web.*denied +db.*unlisted +db`, operator.succeed("runs", "network", annRun.ID, "enforce", "--allow", "db"))

	t.Log("stand-ins")
	withSecret := func(host string) toolArgs {
		return toolArgs{"host": host, "command": "tee gateway-got", "stdin": "[secret:dbpass]"}
	}
	assert.Equal(t, "[masked:dbpass]", ann.call("host_run", withSecret("db")).Stdout)
	assert.Equal(t, secret, lab.Root(t, "cat ~plain/gateway-got"))
	assert.Equal(t, "secret_leak", ann.try("host_run", withSecret("web")).Code)
	assert.Regexp(t, `(?s)injected +db.*leak +web`, operator.succeed("runs", "network", annRun.ID))

	t.Log("approvals")
	watching := operator.overPipes("approvals", "watch")
	waiting := bob.meanwhile(on("db", "rm gateway-got"))
	operator.succeed("approvals", "deny", watching.expect(pendingID), "--reason", "not yet")
	assert.Contains(t, <-waiting, "not yet")
	waiting = bob.meanwhile(on("db", "rm -v gateway-got"))
	operator.succeed("approvals", "allow", watching.expect(pendingID))
	assert.Contains(t, <-waiting, "removed")

	t.Log("a changed key")
	waiting = bob.meanwhile(on("db", "touch never"))
	void := watching.expect(pendingID)
	secondKey := rekey()
	_, newcomer := operator.startRun(socket)
	assert.Equal(t, "host_key_changed", newcomer.try("host_run", on("db", "true")).Code)
	assert.Equal(t, "host_key_changed", ann.try("host_run", on("db", "true")).Code)
	operator.succeed("hosts", "pin", "db", "--host-fingerprint", secondKey)
	assert.Contains(t, operator.refuses(1, "approvals", "allow", void), "not_found")
	assert.Contains(t, <-waiting, "approval_denied")
	assert.NotContains(t, ann.call("host_run", on("db", "ls")).Stdout, "never")

	t.Log("listing and ending a run")
	assert.Regexp(t, `FOLDER\n`+annRun.ID+` +open .* db,web +allow=db,web +0 +1 `, operator.succeed("runs", "list"))
	shown := operator.succeed("runs", "show", annRun.ID)
	assert.Contains(t, shown, firstKey)
	assert.Contains(t, shown, secondKey)
	require.NotEmpty(t, lab.Root(t, "pgrep -fx 'sleep 7041' || true"))
	operator.succeed("runs", "rm", annRun.ID)
	assert.Empty(t, lab.Root(t, "pgrep -fx 'sleep 7041' || true"))
	assert.Contains(t, operator.asHolderOf(annRun.Token.Reveal()).refuses(1, "runs", "list"), "unauthorized")
	operator.succeed("receipt", "verify", annRun.Dir)

	t.Log("a kill and a restart")
	bob.meanwhile(on("web", "touch gateway-began; sleep 5"))
	lab.Root(t, "timeout 60 sh -c 'until rm /home/admin/gateway-began 2>/dev/null; do sleep 0.05; done'")
	require.NoError(t, serving.cmd.Process.Kill())
	logged := serving.ends(-1)
	watching.ends(1)
	serving = daemon.overPipes()
	serving.expect(`listening`)
	cutOff, err := receipt.Verify(bobRun.Dir, nil)
	require.NoError(t, err)
	assert.Equal(t, receipt.CutOff, cutOff.State)
	assert.Regexp(t, `(?s)state: +cut_off.*unfinished.*gateway-began`, operator.succeed("runs", "show", bobRun.ID))
	_, next := operator.startRun(socket)
	assert.Equal(t, "plain\n", next.call("host_run", on("db", "whoami")).Stdout)
	require.NoError(t, serving.cmd.Process.Signal(syscall.SIGTERM))
	logged += serving.ends(0)

	for _, value := range []string{secret, password, lab.Env(t, "LAB_PASSPHRASE"), annRun.Token.Reveal(), bobRun.Token.Reveal()} {
		assert.NotContains(t, logged, value)
		search := exec.Command("grep", "-rlF", "-D", "skip", "-e", value, operator.path("own"))
		found, _ := search.Output()
		assert.Equal(t, 1, search.ProcessState.ExitCode(), "%s", found)
	}
}

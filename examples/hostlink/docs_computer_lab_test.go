//go:build lab && linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

// A computer is where the manual's reader sits. The user ada has a key that opens
// box, a keychain, cron and a container engine. testdata/computer/boot makes it.
type computer struct {
	dir      string // holds the homes, and looks the same from outside
	checkout string
	pid, uid string   // of a process in its namespace, and of ada
	goEnv    []string // lets root use this machine's caches from another home
}

func newComputer(t *testing.T) *computer {
	t.Helper()
	person, _ := daemonStages(t)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	c := &computer{dir: person.dir, checkout: checkout}

	settings, err := exec.CommandContext(t.Context(), "go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	require.NoError(t, err)
	var values map[string]string
	require.NoError(t, json.Unmarshal(settings, &values))
	for name, value := range values {
		c.goEnv = append(c.goEnv, name+"="+value)
	}

	out, write, err := os.Pipe()
	require.NoError(t, err)
	defer write.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*patience)
	boot := &dialogue{t: t, out: out, cmd: exec.CommandContext(ctx,
		"unshare", "--mount", "--pid", "--fork", "--kill-child", checkout+"/examples/hostlink/testdata/computer/boot")}
	boot.cmd.Dir, boot.cmd.Stdout, boot.cmd.Stderr = c.dir, write, write
	boot.in, err = boot.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, boot.cmd.Start())
	require.NoError(t, write.Close())
	t.Cleanup(func() {
		defer cancel()
		assert.NoError(t, boot.in.Close())
		boot.ends(0)
		assert.NoError(t, out.Close())
	})
	c.pid, c.uid = fmt.Sprint(boot.cmd.Process.Pid), boot.expect(`ready as (\d+)\n`)
	c.root(t).Shell("go telemetry off; install -d -o ada ~ada/go ~ada/go/bin; cp ../hostlink ../hostlinkd ~ada/go/bin")
	return c
}

// seat puts a console on the computer, as root.
func (c *computer) seat(console *manual.Console) {
	home := c.dir + "/ada"
	console.Enter = []string{"nsenter", "--mount", "--target", c.pid, "env"}
	for _, own := range []string{"HOSTLINK_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"} {
		console.Enter = append(console.Enter, "--unset", own)
	}
	console.Env = []string{
		fmt.Sprintf("PATH=%s/go/bin:%[1]s/bin:%s:/usr/sbin", home, os.Getenv("PATH")), "GOBIN=" + home + "/go/bin", "CGO_ENABLED=0",
		"XDG_RUNTIME_DIR=/run",
	}
}

func (c *computer) root(t *testing.T) *manual.Console {
	t.Helper()
	console := manual.NewConsole(t, c.dir+"/root")
	c.seat(console)
	console.Env = append(console.Env, c.goEnv...)
	return console
}

// inCheckout runs a script as root, whose caches the go command needs, in the module's root.
func (c *computer) inCheckout(t *testing.T, script string) {
	t.Helper()
	c.root(t).Shell(fmt.Sprintf("cd '%s'\n%s", c.checkout, script))
}

// follow returns ada as the reader of a page. She has not met box yet.
func (c *computer) follow(t *testing.T, page string) *manual.Reader {
	t.Helper()
	r := manual.Follow(t, page, c.dir+"/ada")
	c.seat(r.Console)
	r.Enter = append(r.Enter, "setpriv", "--reuid", "ada", "--regid", "ada", "--init-groups")
	r.Env = append(r.Env, "XDG_RUNTIME_DIR=/run/user/"+c.uid)
	r.Fit = []string{"SHA256:...", lab.Env(t, "LAB_FINGERPRINT")}
	r.Shell("rm -rf .config/hostlink")
	return r
}

// saveSignIn accepts box's host key, and puts admin's key and sudo password in the keychain.
func saveSignIn(r *manual.Reader) {
	r.Shell(`hostlink hostkey accept box --host-fingerprint SHA256:...
		hostlink signin save --intake admin@box --host-key ~/.ssh/id_ed25519 --host-sudo-password LAB_PASSWORD`)
}

// shellFor returns the shell for a step that the test talks to.
func shellFor(t *testing.T, console *manual.Console, step string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	if strings.Count(strings.TrimSpace(step), "\n") == 0 {
		step = "exec " + step // so that the status after a signal is the command's
	}
	return console.Command(ctx, step)
}

func typeAtTerminal(t *testing.T, console *manual.Console, step string) *dialogue {
	t.Helper()
	cmd := shellFor(t, console, step)
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return &dialogue{t: t, cmd: cmd, in: terminal, out: terminal}
}

// clientOf starts a step that serves MCP on its standard input and output.
func clientOf(t *testing.T, console *manual.Console, step string) *mcpAgent {
	t.Helper()
	return (&stage{t: t}).connectTo(shellFor(t, console, step))
}

//go:build lab && linux

package main

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/receipt"
)

// An account is a user id with a group of the same number.
type account int

// The link is also in the agent's group.
const linkAccount, agentAccount, strangerAccount account = 61001, 61002, 61003

// shell runs a script as the account in dir, and returns all that it printed.
func (a account) shell(dir, script string) string {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(a), Gid: uint32(a)}}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err.Error()
	}
	return string(out)
}

// dial connects with the account's rights, on a thread that ends with the attempt.
func (a account) dial(socket string) (conn net.Conn, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		_, _ = unix.Setfsgid(int(a)), unix.Setfsuid(int(a)) // the stranger's refusal shows that they work
		conn, err = net.Dial("unix", socket)
	}()
	<-done
	return conn, err
}

func TestLabHandoffKeepsTheSignInFromTheAgent(t *testing.T) {
	t.Parallel()
	person, daemon := daemonStages(t)
	root := person.path("root")
	for _, folder := range []struct {
		name string
		mode fs.FileMode
	}{{"", 0o755}, {"socket", 0o755}, {"work", 0o755}, {"work/scratch", 0o770 | fs.ModeSetgid}} {
		path := filepath.Join(root, folder.name)
		require.NoError(t, os.Mkdir(path, 0o700))
		require.NoError(t, os.Chown(path, int(linkAccount), int(agentAccount)))
		require.NoError(t, os.Chmod(path, folder.mode))
	}
	require.NoError(t, os.Rename(daemon.program, filepath.Join(root, "hostlinkd")))

	// The link waits for a line, so that the agent can try the files while they are there.
	link := person.overPipes("handoff", "--intake", "admin@"+lab.Env(t, "LAB_NEAR"), "--host-fingerprint", lab.Env(t, "LAB_FINGERPRINT"),
		"--host-password", "PW", "--host-sudo-password", "PW", "--to", root+"/handoff", "--owner", fmt.Sprintf("%d:%[1]d", linkAccount),
		"--ask", "destructive", "--", "sh", "-c", fmt.Sprintf(`echo "pid $$"; read go; exec chroot --userspec=%d:%[1]d --groups=%d root `+
			`/hostlinkd --handoff /handoff --run-dir /work --socket /socket/mcp --socket-group %[2]d`, linkAccount, agentAccount))
	pid := link.expect(`pid (\d+)\n`)
	assert.Contains(t, linkAccount.shell(root, "cat handoff/answers.json"), "sign_in")
	assert.Contains(t, agentAccount.shell(root, "cat handoff/answers.json"), "Permission denied")
	link.send("\n")
	link.expect(`listening`)
	left, err := filepath.Glob(root + "/handoff/*")
	require.NoError(t, err)
	require.Equal(t, []string{root + "/handoff/ask.sock"}, left)
	_, err = agentAccount.dial(left[0])
	require.ErrorIs(t, err, fs.ErrPermission)

	socket := root + "/socket/mcp"
	_, err = strangerAccount.dial(socket)
	require.ErrorIs(t, err, fs.ErrPermission)
	agent := gatewayAgent(t, "http://localhost/mcp", &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return agentAccount.dial(socket) },
	})
	assert.Empty(t, agentAccount.shell(root, "echo '"+lab.Env(t, "LAB_PASSWORD")+"' >work/scratch/up"))
	agent.call("host_put", toolArgs{"local": "up", "remote": "handed-over"})
	agent.call("host_get", toolArgs{"remote": "handed-over", "local": "down"})
	assert.Contains(t, agentAccount.shell(root, "cat work/scratch/down"), "[masked:server.")
	watch := person.watchAtTerminal()
	removed := agent.meanwhile(toolArgs{"command": "rm ~admin/handed-over; whoami", "sudo": true})
	watch.answer(`(?s)destructive, with sudo.*Allow this call`, "y")
	assert.Contains(t, <-removed, `"stdout":"root\n"`)

	for _, script := range []string{"ls work/receipts", "cat work/receipts/receipt.json", "mv work/receipts work/gone", "rm socket/mcp"} {
		assert.Contains(t, agentAccount.shell(root, script), "Permission denied", script)
	}
	for _, reader := range []account{agentAccount, linkAccount} {
		for _, file := range []string{"environ", "mem", "maps", "root/hostlinkd"} {
			assert.Contains(t, reader.shell(root, "head -c1 /proc/"+pid+"/"+file), "Permission denied", file)
		}
	}

	require.NoError(t, link.cmd.Process.Signal(syscall.SIGTERM))
	link.ends(0)
	assert.NoDirExists(t, root+"/handoff")
	assert.NoFileExists(t, socket)
	completed, err := receipt.Verify(root+"/work", nil)
	require.NoError(t, err)
	assert.Equal(t, 3, completed.Hosts[0].Calls)
	assert.Equal(t, "handoff", completed.Hosts[0].SignIn.Source)
}

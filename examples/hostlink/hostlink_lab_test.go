//go:build lab

package main

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

// TestLabCommandLine uses the binary as it is shipped.
func TestLabCommandLine(t *testing.T) {
	program := filepath.Join(t.TempDir(), "hostlink")
	out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name, test := range map[string]func(*testing.T, *stage){
		"sudo":       sudoOverMCP,
		"whole job":  wholeJobOverMCP,
		"four hosts": fourHosts,
		"supervised": supervisedProgram,
		"forwards":   forwardsBothWays,
		"undo":       aPersonUndoesARun,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := emptyStage(t, program, t.TempDir())
			s.env = append(s.env, "PW="+lab.Env(t, "LAB_PASSWORD"), "PHRASE="+lab.Env(t, "LAB_PASSPHRASE"))
			test(t, s)
		})
	}
}

// inLab returns a command line with all the flags that an account of the lab needs.
func (s *stage) inLab(command, account string, port int, rest ...string) []string {
	return append([]string{
		command, "--intake", fmt.Sprintf("%s@%s:%d", account, lab.Env(s.t, "LAB_NEAR"), port),
		"--host-key", lab.Env(s.t, "LAB") + "/id_locked", "--host-passphrase", "PHRASE", "--host-sudo-password", "PW",
		"--host-fingerprint", lab.Env(s.t, "LAB_FINGERPRINT"), "--run-dir", s.path("run"),
	}, rest...)
}

// labFolder returns a new folder of admin's that only the server has.
func labFolder(t *testing.T) string {
	t.Helper()
	dir := strings.TrimSpace(lab.Root(t, `d=$(mktemp -d /home/admin/cli.XXXXXX); chown admin: "$d"; echo "$d"`))
	t.Cleanup(func() { lab.Root(t, "rm -rf "+dir) })
	return dir
}

func sudoOverMCP(t *testing.T, s *stage) {
	t.Helper()
	agent := s.connect(s.inLab("mcp", "admin", lab.OpenSSH)...)
	assert.Equal(t, "admin\n", agent.call("host_run", toolArgs{"command": "id -un"}).Stdout)
	asRoot := agent.call("host_run", toolArgs{"command": "id -un; cat; exit 3", "stdin": "fed", "sudo": true})
	assert.Equal(t, toolResult{Stdout: "root\nfed", ExitStatus: new(3)}, asRoot)
	agent.leave()
	assert.Contains(t, s.succeed("receipt", "show", "run"), "sudo")

	assert.Equal(t, "root\n", s.succeed(s.inLab("exec", "admin", lab.Dropbear, "--sudo", "id", "-un")...))
	assert.Contains(t, s.overPipes(s.inLab("exec", "plain", lab.OpenSSH, "--sudo", "true")...).ends(255), "hostlink: sudo_not_allowed: ")

	dir := labFolder(t)
	require.NoError(t, os.WriteFile(s.path("note"), []byte("for root"), 0o600))
	s.succeed(s.inLab("put", "admin", lab.OpenSSH, "--sudo", "note", dir)...)
	s.overPipes(s.inLab("get", "admin", lab.OpenSSH, dir+"/note", "back")...).ends(1)
	s.succeed(s.inLab("get", "admin", lab.OpenSSH, "--sudo", dir+"/note", "back")...)
	back, err := os.ReadFile(s.path("back"))
	require.NoError(t, err)
	assert.Equal(t, "for root", string(back))
}

func wholeJobOverMCP(t *testing.T, s *stage) {
	t.Helper()
	dir, password, keyFile := labFolder(t), lab.Env(t, "LAB_PASSWORD"), lab.Env(t, "LAB")+"/id_locked"
	lab.Root(t, fmt.Sprintf(`cd %s; umask 077; printf 'port=80\npassword=%%s\n' '%s' >app.conf; cp %s stray.key; echo '%s' >phrase`,
		dir, password, keyFile, lab.Env(t, "LAB_PASSPHRASE")))
	agent := s.connect(s.inLab("mcp", "admin", lab.OpenSSH, "--host-workdir", dir)...)

	upload := s.path("run/scratch/release")
	require.NoError(t, os.Mkdir(upload, 0o755))
	for name, content := range map[string]string{
		"install.sh": "printf 'Name? '; read name\nsudo -k sh -c \"id -un >$name.installed\" && echo \"done with $name\"\n",
		"job.sh":     "mkdir -m 755 logs; { cat app.conf stray.key phrase; base64 app.conf; } | tee logs/job.log; echo finished\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(upload, name), []byte(content), 0o644))
	}
	assert.Equal(t, 2, agent.call("host_put", toolArgs{"local": "release", "remote": "release"}).Files)

	assert.Equal(t, "permission_denied", agent.try("host_read", toolArgs{"path": "app.conf"}).Code)
	seen := agent.call("host_read", toolArgs{"path": "app.conf", "sudo": true}).Content
	assert.Equal(t, "port=80\npassword=[masked:server.sudo_password]\n", seen)
	agent.call("host_edit", toolArgs{"path": "app.conf", "sudo": true, "old": seen, "new": strings.Replace(seen, "80", "8080", 1)})
	assert.Equal(t, "root 600\nport=8080\npassword="+password+"\n", lab.Root(t, "cd "+dir+"; stat -c '%U %a' app.conf; cat app.conf"))

	shell := agent.call("host_shell_open", nil).Shell
	typeIn := func(text, key, waitFor string) {
		result := agent.call("host_shell_send", toolArgs{"shell": shell, "text": text, "keys": []string{key}, "wait_for": waitFor, "wait_seconds": 60})
		require.Regexp(t, waitFor, result.Output)
	}
	typeIn("sh release/install.sh", "enter", `Name\? `)
	typeIn("shop", "enter", `assword.*: `)
	typeIn("", "sudo-password", `done with shop`)
	agent.call("host_shell_close", toolArgs{"shell": shell})
	assert.Equal(t, "root\n", lab.Root(t, "cat "+dir+"/shop.installed"))

	job := agent.call("host_run", toolArgs{"command": "sh release/job.sh", "sudo": true, "background": true})
	for job.Running = true; job.Running; {
		followed := agent.call("host_output", toolArgs{"output_id": job.OutputID, "wait_seconds": 5})
		job.Running, job.Content, job.ExitStatus = followed.Running, followed.Content, followed.ExitStatus
	}
	assert.Equal(t, new(0), job.ExitStatus)
	assert.Regexp(t, `(?s)masked:server.key.*masked:server.passphrase.*finished`, job.Content)
	assert.GreaterOrEqual(t, agent.call("host_get", toolArgs{"remote": "logs", "local": "logs", "sudo": true}).Masked, 4)
	agent.leave()
	s.receipt()

	key, err := os.ReadFile(keyFile)
	require.NoError(t, err)
	keyLines := strings.Split(strings.TrimSpace(string(key)), "\n")
	secrets := []string{password, lab.Env(t, "LAB_PASSPHRASE"), keyLines[len(keyLines)-3], keyLines[len(keyLines)-4]}
	for skip := range 3 { // whole groups of base64, at each alignment
		rest := password[skip:]
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	left := map[string]string{"what the agent received": agent.all()}
	require.NoError(t, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			left[path] = string(content)
		}
		return err
	}))
	require.Contains(t, left, s.path("run/scratch/logs/job.log"))
	require.Contains(t, left, s.path("run/receipts/host-server-shell-1.log"))
	for place, content := range left {
		for _, secret := range secrets {
			assert.NotContains(t, content, secret, place)
		}
	}
}

func fourHosts(t *testing.T, s *stage) {
	t.Helper()
	near, far, files := lab.Env(t, "LAB_NEAR"), lab.Env(t, "LAB_FAR"), lab.Env(t, "LAB")
	config := fmt.Sprintf(`
Host inner
  HostName %[1]s
  User zshy
  ProxyJump gate
Host gate
  HostName %[2]s
  User plain
Host *
  IdentityFile %[3]s/id
  UserKnownHostsFile %[3]s/known_hosts
`, near, far, files)
	require.NoError(t, os.WriteFile(s.path("home/.ssh/config"), []byte(config), 0o600))
	agent := s.connect("mcp", "--run-dir", "run",
		"--intake", "web=admin@"+near,
		"--intake", fmt.Sprintf("small=busy@%s:%d", near, lab.Dropbear),
		"--intake", fmt.Sprintf("strict=fishy@%s:%d", near, lab.KeyboardInteractive), "--host-password", "strict=PW",
		"--intake", "behind=inner")
	for id, account := range map[string]string{"web": "admin", "small": "busy", "strict": "fishy", "behind": "zshy"} {
		assert.Equal(t, account+"\n", agent.call("host_run", toolArgs{"host": id, "command": "id -un"}).Stdout)
	}
	assert.NotEmpty(t, agent.try("host_run", toolArgs{"command": "id -un"}).Code, "a call must name one of several hosts")
	agent.leave()

	hosts := s.receipt().Hosts
	require.Len(t, hosts, 4)
	assert.Equal(t, "keyboard-interactive", hosts[2].SignIn.Method)
	assert.Equal(t, "inner", hosts[3].Server)
	require.Len(t, hosts[3].Jumps, 1)
	assert.Equal(t, far, hosts[3].Jumps[0].Address)
	assert.Equal(t, "user_file", hosts[3].Jumps[0].HostKey.AcceptedIn)
}

func supervisedProgram(t *testing.T, s *stage) {
	t.Helper()
	// It ignores the end of its input and of its output, so only the watchdog can end it.
	const program = `trap '' PIPE HUP; sleep 600 & echo "pids $$ $!"; read word; echo "heard $word"; exec sleep 600`
	for _, server := range []struct {
		account string
		port    int
	}{{"admin", lab.OpenSSH}, {"admin", lab.Dropbear}, {"busy", lab.OpenSSH}, {"busy", lab.Dropbear}} {
		d := s.overPipes(s.inLab("exec", server.account, server.port, "--supervised", "--", program)...)
		pids := d.expect(`pids (\d+ \d+)\n`)
		d.send("ping\n")
		d.expect(`heard ping`)
		alive := func() int { return strings.Count(lab.Root(t, "ps -o stat= -p '"+pids+"' | grep -v Z || true"), "\n") }
		require.Equal(t, 2, alive())
		require.NoError(t, d.cmd.Process.Kill())
		d.ends(-1)
		require.Eventually(t, func() bool { return alive() == 0 }, patience, 100*time.Millisecond, server)
	}
}

func forwardsBothWays(t *testing.T, s *stage) {
	t.Helper()
	for _, port := range []int{lab.OpenSSH, lab.Dropbear} {
		inward := s.overPipes(s.inLab("forward", "admin", port, "-R", "0:"+greeter(t))...)
		onServer := inward.expect(`127\.0\.0\.1:(\d+) on the server`)
		request := `exec 3<>/dev/tcp/127.0.0.1/` + onServer + `; printf "GET / HTTP/1.0\r\n\r\n" >&3; cat <&3`
		assert.Regexp(t, `(?s)200 OK.*hello$`, lab.Root(t, "bash -c '"+request+"'"))

		// The only web server there is the one that the first forward put there.
		outward := s.overPipes(s.inLab("forward", "admin", port, "--run-dir", "out"+strconv.Itoa(port), "-L", "0:127.0.0.1:"+onServer)...)
		assert.Equal(t, "hello", fetch(t, outward.expect(`(127\.0\.0\.1:\d+) on this computer`)))
		for _, d := range []*dialogue{outward, inward} {
			require.NoError(t, d.cmd.Process.Signal(syscall.SIGTERM))
			d.ends(0)
		}
		assert.Len(t, s.receipt().Hosts[0].Forwards, 1)
	}
}

//go:build lab

package wine_test

import (
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/sys/windows"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

func connect(t *testing.T, host lab.Host) *targethost.Link {
	t.Helper()
	link, err := targethost.Connect(t.Context(), lab.Config(t, host))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, link.Close()) })
	return link
}

// serverFolder returns a new folder on the server, and a way to run lines in it as root.
func serverFolder(t *testing.T) (dir string, sh func(line string) string) {
	t.Helper()
	root, dir := connect(t, lab.Host{Account: "root"}), "/home/wine-"+rand.Text()
	return dir, func(line string) string {
		var out strings.Builder
		line = "mkdir -pm 777 " + dir + " && cd " + dir + " && " + line
		status, err := root.Run(t.Context(), targethost.Command{Line: line, Stdout: &out, Stderr: &out})
		require.NoError(t, err)
		require.Zero(t, status, out.String())
		return out.String()
	}
}

// contents returns each file below dir as name=content.
func contents(t *testing.T, dir string) (files []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files = append(files, name+"="+string(content))
		return err
	}))
	return files
}

func TestTheServersUmaskDecidesTheModesOfAnUpload(t *testing.T) {
	here := t.TempDir()
	require.NoError(t, os.Mkdir(here+`\sub`, 0o700))
	require.NoError(t, os.WriteFile(here+`\sub\small`, []byte("x"), 0o600))
	require.NoError(t, os.WriteFile(here+`\large`, make([]byte, 5<<20), 0o600))
	for name, files := range map[string]hostfs.Files{
		"sudo": connect(t, lab.Host{}).Files().Sudo(), "SFTP": connect(t, lab.Host{Port: lab.SFTPOnly}).Files(),
	} {
		dir, sh := serverFolder(t)
		sh("mkdir -m 777 merged")
		for _, copy := range [][2]string{{here, "/new"}, {here, "/merged"}, {here + `\sub\small`, "/one"}} {
			_, err := files.Put(t.Context(), copy[0], dir+copy[1], hostfs.CopyOptions{})
			require.NoError(t, err, name)
		}
		// The group's right to write is the one in which the accounts' umasks differ.
		modes := sh(`find new merged/* one -printf '%y %m\n' | tr 67 45 | sort | uniq -c | tr -s ' '; find new merged/* one -perm -o+w`)
		assert.Equal(t, " 3 d 555\n 5 f 444\n", modes, name)
	}
}

func TestADownloadLosesNothingInSilence(t *testing.T) {
	dir, sh := serverFolder(t)
	sh(`mkdir Docs docs a:b; for f in README readme Docs/x docs/y a:b/z app-10:00.log nul dot. 'a\b' é; do printf %s "$f" >"$f"; done
		ln -s README link`)
	for name, host := range map[string]lab.Host{"shell": {}, "SFTP": {Port: lab.SFTPOnly}} {
		files, here := connect(t, host).Files(), t.TempDir()
		for range 2 {
			copied, err := files.Get(t.Context(), dir, here, hostfs.CopyOptions{})
			require.NoError(t, err, name)
			stored := contents(t, here)
			require.Len(t, stored, 3, name)
			all := copied.Skipped
			for _, file := range stored {
				path, content, _ := strings.Cut(file, "=")
				assert.Equal(t, path, content, name)
				all = append(all, strings.Split(path, "/")[0])
			}
			assert.ElementsMatch(t, strings.Fields(`README readme Docs docs a:b app-10:00.log nul dot. a\b é link`), all, name)
		}
		_, err := files.Get(t.Context(), dir+"/app-10:00.log", here, hostfs.CopyOptions{})
		require.ErrorContains(t, err, "cannot store", name)
	}
}

// serveAgent holds the lab's key at the pipe of the Windows ssh-agent.
func serveAgent(t *testing.T) {
	t.Helper()
	pem, err := os.ReadFile(filepath.Join(lab.Env(t, "LAB"), "id"))
	require.NoError(t, err)
	key, err := ssh.ParseRawPrivateKey(pem)
	require.NoError(t, err)
	keyring := agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	const name, instances = `\\.\pipe\openssh-ssh-agent`, 8
	var serving sync.WaitGroup
	for range instances {
		pipe, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(name), windows.PIPE_ACCESS_DUPLEX,
			windows.PIPE_TYPE_BYTE, instances, 4096, 4096, 0, nil)
		require.NoError(t, err)
		file := os.NewFile(uintptr(pipe), name)
		serving.Go(func() {
			defer file.Close()
			_ = windows.ConnectNamedPipe(pipe, nil) // it also fails if a client was quicker
			_ = agent.ServeAgent(keyring, file)     // it ends with the client
		})
	}
	t.Cleanup(func() {
		for range instances { // those that still wait for a client
			if client, err := os.OpenFile(name, os.O_RDWR, 0); err == nil {
				assert.NoError(t, client.Close())
			}
		}
		serving.Wait()
	})
}

func TestTheProgramServesMCPWithTheWindowsAgentsKey(t *testing.T) {
	serveAgent(t)
	home, project := t.TempDir(), t.TempDir()
	hostlink := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), lab.Env(t, "HOSTLINK_EXE"), args...)
		cmd.Env = append(os.Environ(), "USERPROFILE="+home, "HOSTLINK_HOME="+home+`\hostlink`, "SSH_AUTH_SOCK=",
			"SUDO="+lab.Env(t, "LAB_PASSWORD"))
		cmd.Stderr = t.Output()
		return cmd
	}
	dir, sh := serverFolder(t)
	sh("echo port=80 >conf; touch 10:00.log")
	transport := &mcp.CommandTransport{Command: hostlink("mcp", "--intake", "admin@"+lab.Env(t, "LAB_NEAR"),
		"--host-fingerprint", lab.Env(t, "LAB_FINGERPRINT"), "--host-sudo-password", "SUDO",
		"--scratch", project, "--run-dir", home+`\run`)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	call := func(tool string, args map[string]any) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		require.NoError(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		require.False(t, result.IsError, text)
		return text
	}
	assert.Contains(t, call("host_run", map[string]any{"command": "id -un", "sudo": true}), `root\n`)
	assert.Contains(t, call("host_get", map[string]any{"remote": dir, "local": `sub\copy`}), `"skipped":["10:00.log"]`)
	assert.Equal(t, []string{"sub/copy/conf=port=80\n"}, contents(t, project))
	call("host_put", map[string]any{"local": project + `\sub\copy\conf`, "remote": dir + "/back", "sudo": true})
	assert.Equal(t, "644 root\n", sh("stat -c '%a %U' back"))
	require.NoError(t, session.Close())
	require.NoError(t, hostlink("receipt", "verify", home+`\run`).Run())
}

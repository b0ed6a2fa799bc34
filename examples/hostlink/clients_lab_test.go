//go:build lab

package main

import (
	"bufio"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

// TestRealClients is run by internal/dev/lab/clients, which installs them. The key
// is only in an ssh-agent and the sudo password only in a keychain, so the job
// fails unless the entry passes both on.
func TestRealClients(t *testing.T) {
	clients := os.Getenv("LAB_CLIENTS")
	require.NotEmpty(t, clients, "run internal/dev/lab/clients")
	program := filepath.Join(t.TempDir(), "hostlink")
	out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)

	for client, start := range map[string]func(s *stage, model string) []string{"claude": claudeCode, "codex": codex} {
		t.Run(client, func(t *testing.T) {
			s, password, dir := emptyStage(t, program, t.TempDir()), lab.Env(t, "LAB_PASSWORD"), labFolder(t)
			s.env = append(s.env, "PATH="+clients+":"+os.Getenv("PATH"))
			s.useSecretService()
			s.useAgent(lab.Env(t, "LAB") + "/id")
			lab.Root(t, fmt.Sprintf("printf 'port=80\\nlogin=%s\\n' >%s/app.conf; chmod 600 %[2]s/app.conf", password, dir))

			person := s.atTerminal("setup", client, "--intake", "admin@"+lab.Env(t, "LAB_NEAR"), "--host-workdir", dir)
			person.answer(`Accept\? `, "yes")
			person.answer("Sudo password", password)
			person.expect("The link works")
			person.ends(0)

			model := &scriptedModel{script: []step{
				{"host_read", toolArgs{"path": "app.conf", "sudo": true}},
				{"host_edit", toolArgs{"path": "app.conf", "old": "port=80", "new": "port=8080", "sudo": true}},
				{"host_run", toolArgs{"command": "id -un; grep port app.conf", "sudo": true}},
			}}
			server := httptest.NewServer(model)
			defer server.Close()
			args := start(s, server.URL)
			agent := *s
			agent.program = filepath.Join(clients, client)
			assert.Contains(t, agent.succeed(args...), "done")

			require.Len(t, model.results, len(model.script))
			t.Logf("the model saw:\n%s", strings.Join(model.results, "\n---\n"))
			assert.Contains(t, model.results[0], "login=[masked:")
			assert.Contains(t, model.results[2], "root\nport=8080")
			assert.Equal(t, "port=8080\nlogin="+password+"\n", lab.Root(t, "cat "+dir+"/app.conf"))
			assert.NotContains(t, strings.Join(model.requests, ""), password)
			found, _ := exec.Command("grep", "-rlF", "--", password, s.dir).Output() // it exits 1 for none
			assert.Empty(t, string(found), "files that hold the password")

			runs, err := filepath.Glob(s.path("own/runs/*"))
			require.NoError(t, err)
			require.NotEmpty(t, runs)
			for _, run := range runs {
				s.succeed("receipt", "verify", run) // so it was sealed before the client's KILL
			}
		})
	}
}

func claudeCode(s *stage, model string) []string {
	s.env = append(s.env, "ANTHROPIC_BASE_URL="+model, "ANTHROPIC_API_KEY=none",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return []string{"--print", "Change the port.", "--allowedTools", "mcp__hostlink"}
}

func codex(_ *stage, model string) []string {
	return []string{
		"exec", "--skip-git-repo-check", "--model", "scripted", "-c", "model_provider=scripted",
		"-c", fmt.Sprintf(`model_providers.scripted={name="scripted", base_url=%q, wire_api="responses"}`, model),
		"-c", "mcp_servers.hostlink.default_tools_approval_mode=approve", "-c", "mcp_servers.hostlink.required=true",
		"Change the port.",
	}
}

// useAgent gives the stage an ssh-agent of its own, which holds key.
func (s *stage) useAgent(key string) {
	s.t.Helper()
	agent := exec.CommandContext(s.t.Context(), "ssh-agent", "sh", "-c", `ssh-add -q "$0" && echo "$SSH_AUTH_SOCK" && cat`, key)
	input, err := agent.StdinPipe()
	require.NoError(s.t, err)
	output, err := agent.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, agent.Start())
	s.t.Cleanup(func() { _, _ = input.Close(), agent.Wait() }) // the agent ends with its command
	socket, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(s.t, err)
	s.env = append(s.env, "SSH_AUTH_SOCK="+strings.TrimSpace(socket))
}

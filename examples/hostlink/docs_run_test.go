//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/manual"
)

// newReader returns the stage of someone who follows the manual: their key opens
// box.test, they have accepted its host key, and they have the files that the pages name.
func newReader(t *testing.T) *stage {
	t.Helper()
	s := newStage(t, t.TempDir())
	s.env = append(s.env, "XDG_RUNTIME_DIR="+t.TempDir(), "API_TOKEN=a token")
	s.follow(`
		cp "$BOX_KEY" ~/.ssh/id_ed25519
		hostlink hostkey accept box.test --host-fingerprint "$BOX_FP"
		mkdir site "$BOX_HOME/etc" && mkdir -p "$BOX_HOME/var/log/nginx"
		touch site/index.html "$BOX_HOME/etc/os-release" "$BOX_HOME/var/log/nginx/access.log"
		echo '{"path": "note", "content": "hello"}' >arguments.json
		printf '#!/bin/sh\n' | tee agent >"$BOX_HOME/worker" && chmod +x agent "$BOX_HOME/worker"`)
	require.NoError(t, os.WriteFile(s.path("agent.yaml"), []byte(manual.Read(t, "docs/manifest.md").Code("yaml")[0]), 0o600))
	return s
}

// fit aims a page's commands at the stage. Its server is this computer, so paths are
// made relative, and what needs root or another program is replaced or left out.
func (s *stage) fit(commands string) string {
	return strings.NewReplacer(
		"admin@box.example.com", "tester@box.test", "admin@box", "tester@box.test", " box.example.com", " box.test", " box", " box.test",
		"SHA256:...", "$BOX_FP",
		"/etc/", "etc/", "/var/", "var/", "/run/", "run-",
		" --sudo", "", `"sudo": true`, `"sudo": false`, " --owner 2000:2000", "",
		"systemctl restart nginx", "true", "docker compose up", "true", "-- uptime", "-- true", "df -h", "true",
		"run --manifest agent.yaml", "run --manifest agent.yaml --intake tester@box.test", // in place of the prompt
	).Replace(commands)
}

func (s *stage) follow(commands string) {
	s.t.Helper()
	shell := *s
	shell.program = "sh"
	shell.succeed("-exc", commands)
}

// The README's blocks for the go command are run by .ci/outside, and a forward,
// which has fixed ports and never ends, by TestForward.
func TestCommandsInTheDocsRun(t *testing.T) {
	goCommand := regexp.MustCompile(`(?m)^go .*\n`)
	for _, page := range []string{"README.md", "docs/cli.md", "docs/starting.md"} {
		ran := 0
		for _, block := range manual.Read(t, page).Blocks {
			if block.Language != "sh" || block.Heading == "From Go" || block.Heading == "forward" || !strings.Contains(block.Text, "hostlink ") {
				continue
			}
			ran++
			t.Run(page+" "+block.Heading, func(t *testing.T) {
				t.Parallel()
				if _, err := exec.LookPath("ssh-keygen"); err != nil && strings.Contains(block.Text, "ssh-keygen") {
					t.Skip("needs ssh-keygen")
				}
				s := newReader(t)
				s.follow(s.fit(goCommand.ReplaceAllString(block.Text, "")))
			})
		}
		assert.Positive(t, ran, page)
	}
}

func TestTheReadmesMCPConfigurationWorks(t *testing.T) {
	t.Parallel()
	s := newReader(t)
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(s.fit(manual.Read(t, "README.md").Code("json")[0])), &config))
	s.program = config.MCPServers["box"].Command
	agent := s.connect(config.MCPServers["box"].Args...)
	assert.Equal(t, "hello\n", agent.call("host_run", toolArgs{"command": "echo hello"}).Stdout)
	agent.leave()
}

func TestTheReadmeQuotesTheDemo(t *testing.T) {
	t.Parallel()
	assert.Contains(t, emptyStage(t, "hostlink", t.TempDir()).succeed("demo"), manual.Read(t, "README.md").Code("")[0])
}

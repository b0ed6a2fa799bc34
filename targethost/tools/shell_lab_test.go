//go:build lab

package tools_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func labShell(tb testing.TB, host lab.Host) testShell {
	tb.Helper()
	return newRun(tb, setup{link: func(c *targethost.Config) { *c = lab.Config(tb, host) }}).shell("server")
}

func TestLabShellToolsAnswerSudo(t *testing.T) {
	for _, host := range []lab.Host{{Far: true}, {Account: "ttysudo"}, {Port: lab.Dropbear}} {
		s := labShell(t, host)
		s.enter("sudo -k id -un", "password for .*: $")
		result := s.call("host_shell_send", object{"shell": s.id, "keys": []string{"sudo-password"}, "wait_for": "^root$"})
		assert.Equal(t, "matched", result["reason"])
		s.enter(":", "")

		result = s.call("host_shell_send", object{"shell": s.id, "text": "sleep 0.7; sudo -k id -u", "keys": []string{"enter", "sudo-password"}, "wait_for": "^0$"})
		assert.Equal(t, "matched", result["reason"])
		s.call("host_shell_close", object{"shell": s.id})
		assert.Contains(t, s.transcript(), "> <sudo-password>\n")
		s.leavesNo(lab.Env(t, "LAB_PASSWORD"))
	}
}

func TestLabShellWaitsInNoPager(t *testing.T) {
	s := labShell(t, lab.Host{Account: "nopass"})
	s.enter(`cd $(mktemp -d); seq 200 | sed 's/.*/.PP\nline &/' >page.1; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm one`, "")
	defer s.enter(`rm -rf "$PWD"`, "")
	for _, line := range []string{"git log -p", "man -l page.1", "systemctl --help", "sudo systemctl --help", "sudo git -c safe.directory=$PWD log -p", "sudo man -l page.1"} {
		_, result := s.enter(line, "")
		assert.Equal(t, "prompt", result["reason"], line)
	}
}

func BenchmarkLabShellAnswer(b *testing.B) {
	for name, host := range map[string]lab.Host{"near": {}, "far": {Far: true}} {
		b.Run(name, func(b *testing.B) {
			s := labShell(b, host)
			for b.Loop() {
				output, _ := s.enter("echo $((6*7))", "")
				assert.Contains(b, output, "\n42\n")
			}
		})
	}
}

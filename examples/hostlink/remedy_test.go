//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestARoutersFailureNamesTheFlagThatMendsIt(t *testing.T) {
	t.Parallel()
	s := emptyStage(t, "hostlink", t.TempDir())
	router := hosttest.Serve(t, hosttest.Options{Name: "router.test", ForcedCommand: `echo "got $SSH_ORIGINAL_COMMAND" | cut -c 1-20`})
	s.env = append(s.env, "PW="+router.SignIn().Password.Reveal(),
		fmt.Sprintf("TEST_ROUTES=router.test,%s,%s", router.Addr(), relay(t, router)))
	line := func(command string, rest ...string) []string {
		return append([]string{
			command, "--intake", "tester@router.test", "--host-password", "*=PW",
			"--host-fingerprint", router.Config().HostKeys.Pin,
		}, rest...)
	}
	const flag, call = "--host-shell ID=posix|raw|sftp", `{"command": "show version"}`

	assert.Contains(t, s.refuses(1, line("call", "host_run", call)...), flag)
	agent := s.connect(line("mcp")...)
	assert.Contains(t, agent.try("host_run", toolArgs{"command": "show version"}).Message, flag)
	agent.leave()
	assert.Contains(t, s.succeed(line("call", "--host-shell", "*=raw", "host_run", call)...), "got show version")
	assert.Equal(t, 3, router.Counts().Commands)
}

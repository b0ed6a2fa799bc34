//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestACodeIsTypedWhereNoAgentCanReadIt(t *testing.T) {
	t.Parallel()
	const code = "492817"
	s := emptyStage(t, "hostlink", t.TempDir())
	box := hosttest.Serve(t, hosttest.Options{Name: "box.test", Code: code})
	s.env = append(s.env, "PW="+box.SignIn().Password.Reveal(),
		fmt.Sprintf("TEST_ROUTES=box.test,%s,%s", box.Addr(), relay(t, box)))
	run := func(flags ...string) *dialogue {
		return s.atTerminal(append(append([]string{
			"run", "--intake", "tester@box.test", "--host-password", "PW", "--host-fingerprint", box.Config().HostKeys.Pin,
		}, flags...), "--", "agent", "host_run", `{"command": "echo $((492816 + 1))"}`)...)
	}

	for _, flags := range [][]string{nil, {"--lazy", "--ask", "destructive"}} {
		d := run(flags...)
		d.answer(`tester@box.test:22 asks: Verification code: `, code)
		d.expect(`masked:server.answer`)
		assert.NotContains(t, d.ends(0), code)
	}
	assert.Equal(t, 2, box.Counts().Connections)

	shared := run("--lazy")
	shared.expect(`which the agent could read at the terminal`)
	assert.NotContains(t, shared.ends(0), "Verification code")
}

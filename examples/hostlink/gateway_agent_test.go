//go:build unix

package main

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgentWorksFromThePrintedEntry(t *testing.T) {
	t.Parallel()
	s, address := operatorStage(t)
	s.succeed("hosts", "add", "box", "tester@box.test", "--host-key", s.path("box.key"),
		"--host-fingerprint", s.servers["box"].Config().HostKeys.Pin)
	printed := regexp.MustCompile(`(?s)run: +(\w+).*mcp: +(\S+)\nentry: +(.*)`).FindStringSubmatch(s.succeed("runs", "start"))
	require.Len(t, printed, 4)
	assert.Equal(t, address, printed[2])
	assert.Contains(t, s.refuses(1, "console", "--gateway"), "no browser can open")
	var entry struct {
		Args []string
		Env  map[string]string
	}
	require.NoError(t, json.Unmarshal([]byte(printed[3]), &entry))
	holder := s.asHolderOf(entry.Env["HOSTLINK_GATEWAY_TOKEN"])
	agent := holder.connect(entry.Args...)
	assert.Equal(t, "42\n", agent.call("host_run", toolArgs{"command": "echo $((6*7))"}).Stdout)
	assert.Equal(t, "not_found", agent.try("host_read", toolArgs{"path": "missing"}).Code)

	require.NoError(t, os.MkdirAll(s.path("site/bin"), 0o755))
	require.NoError(t, os.WriteFile(s.path("site/bin/a b%.sh"), []byte("#!/bin/sh\necho ran\n"), 0o755))
	require.NoError(t, os.WriteFile(s.path("site/empty"), nil, 0o600))
	require.NoError(t, os.Symlink(s.path("box.key"), s.path("site/link")))
	assert.Regexp(t, `(?s)left out.*link.*Copied 2 files to site`, holder.refuses(0, "scratch", "put", s.path("site")))
	agent.call("host_put", toolArgs{"local": "site", "remote": "site"})
	assert.Equal(t, "ran\n", agent.call("host_run", toolArgs{"command": "site/bin/*.sh | tee site/out"}).Stdout)
	agent.call("host_get", toolArgs{"remote": "site", "local": "back"})
	holder.succeed("scratch", "get", "back", s.path("fetched"))
	holder.succeed("scratch", "get", "back/out", s.path("one"))
	for _, name := range []string{"fetched/out", "one"} {
		content, err := os.ReadFile(s.path(name))
		require.NoError(t, err)
		assert.Equal(t, "ran\n", string(content))
	}
	holder.succeed("scratch", "rm", "back")
	assert.Contains(t, holder.refuses(1, "scratch", "get", "back"), "not_found")

	s.succeed("runs", "rm", printed[1])
	for range 2 {
		refusal := agent.try("host_list", nil)
		assert.Equal(t, "unreachable", refusal.Code)
		assert.Regexp(t, `^nothing was sent.*reached: the token was refused`, refusal.Message)
	}
	agent.leave()

	tokenless := s.connect(entry.Args...)
	assert.Contains(t, tokenless.try("host_list", nil).Message, "Unauthorized", "the operator's token file is not sent")
	tokenless.leave()
	narrowed := holder.connect(append(entry.Args, "--ask", "all")...)
	assert.Contains(t, narrowed.try("host_list", nil).Message, "takes no other flag")
}

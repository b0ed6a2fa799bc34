//go:build lab

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

func aPersonUndoesARun(t *testing.T, s *stage) {
	t.Helper()
	dir := labFolder(t)
	lab.Root(t, `cd `+dir+`; printf 'port=80\r\npassword=%s\r\nend' '`+lab.Env(t, "LAB_PASSWORD")+`' >app.conf
		printf 'caf\351 au lait\n' >menu; echo kept >theirs; echo own >own
		chmod 600 app.conf; chmod 644 menu; chown plain:nopass theirs; chmod 2750 theirs; chown admin: own`)
	state := func() string { return lab.Root(t, "cd "+dir+"; stat -c '%n %U:%G %a' *; sha256sum *") }
	before := state()

	agent := s.connect(s.inLab("mcp", "admin", lab.OpenSSH, "--host-workdir", dir)...)
	agent.call("host_edit", toolArgs{"path": "app.conf", "old": "=80", "new": "=8080", "sudo": true})
	agent.call("host_write", toolArgs{"path": "menu", "content": "tea\n", "mode": "0400", "sudo": true})
	agent.call("host_delete", toolArgs{"path": "theirs", "sudo": true})
	agent.call("host_write", toolArgs{"path": "draft", "content": "new\n"})
	agent.call("host_move", toolArgs{"path": "draft", "to": "own"})
	agent.call("host_run", toolArgs{"command": "true"})
	agent.leave()
	changed := state()

	assert.Contains(t, s.succeed("receipt", "show", "--changes", "run"), "+port=8080")
	undo := func(account string) *dialogue {
		return s.atTerminal(s.inLab("undo", account, lab.OpenSSH, "--host-workdir", dir, "--run-dir", "undone", "run")...)
	}
	assert.Contains(t, undo("nopass").ends(1), "other_server")
	declined := undo("admin")
	declined.answer(`(?s)restore "app.conf", as root.*not undone. The run had 1.*Undo 6 changes\?`, "no")
	declined.ends(1)
	assert.Equal(t, changed, state())

	agreed := undo("admin")
	agreed.answer(`Undo 6 changes\?`, "yes")
	assert.Contains(t, agreed.ends(0), "Undone: 6 of 6 changes.")
	assert.Equal(t, before, state())
	s.succeed("receipt", "verify", "undone")

	// An account may delete a file that it could not have made.
	s.succeed(s.inLab("call", "admin", lab.OpenSSH, "host_delete", `{"path":"`+dir+`/menu"}`)...)
	out := s.atTerminal(s.inLab("undo", "admin", lab.OpenSSH, "--yes", "--run-dir", "undone", "run")...).ends(1)
	assert.Contains(t, out, "only root can give it back its owner 0:0 and mode 0644")
	assert.Equal(t, "admin 644\ncaf\xe9 au lait\n", lab.Root(t, "cd "+dir+"; stat -c '%U %a' menu; cat menu"))
}

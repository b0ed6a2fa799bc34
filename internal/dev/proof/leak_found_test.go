//go:build linux

package proof_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// The moves for secrets that are masked only in some places.

// printAPiece cuts a password so that more than half of it is left.
func (a *agent) printAPiece() {
	password := pick(a, a.passwords...)
	left := len(password)/2 + 1 + a.rand.IntN(len(password)/2-1)
	a.plant("web", password+"\n")
	a.form = pick(a,
		fmt.Sprintf("cut -c1-%d f", left), fmt.Sprintf("head -c %d f", left), fmt.Sprintf("tail -c %d f", left+1),
		fmt.Sprintf("fold -w %d f", 1+a.rand.IntN(len(password))),
	)
	a.call("host_run", args{"host": "web", "command": a.form})
}

// setting returns a line in which value stands as a secret.
func (a *agent) setting(value string) string {
	a.form = pick(a,
		"DB_PASSWORD=%s", "export PGPASSWORD='%s'", "  password: %s\r", `{"user":"shop","password":"%s"}`, "password = %s",
		`Environment="ADMIN_PASSWORD=%s"`, "connecting to postgres://shop:%s@db/shop", "<password>%s</password>",
	)
	return fmt.Sprintf(a.form, value) + "\n"
}

// look brings a line to the agent in one of the ways that there are.
func (a *agent) look(line string) {
	before := max(0, pick(a, 0, maxText)-a.rand.IntN(len(line)))
	a.plant("web", padding(before)+line)
	switch cut := before + a.rand.IntN(len(line)); a.rand.IntN(4) {
	case 0:
		a.page("host_read", args{"host": "web", "path": "f"}, before, len(line))
	case 1:
		a.call("host_get", args{"host": "web", "remote": "f", "local": "got"})
		a.searchFolder("scratch", a.run.Tools().Scratch())
		require.NoError(a.t, os.RemoveAll(filepath.Join(a.run.Tools().Scratch(), "got")))
	case 2:
		a.follow(a.job(fmt.Sprintf("head -c %d f | tail -c 200; sleep 0.07; tail -c +%d f", cut, cut+1)))
	}
	a.call("host_run", args{"host": "web", "command": "tail -n 1 f"})
}

func (a *agent) meetAWeakPassword() { a.look(a.setting(a.weak)) }

// meetAFoundSecret finds one, sees it again in some form, and writes it back.
func (a *agent) meetAFoundSecret() {
	if len(a.found) == 0 {
		return
	}
	value := pick(a, a.found...)
	line := a.setting(value)
	a.look(line)

	f := pick(a, forms()...)
	content := line + f.encode(value) + "\n"
	a.form = f.name
	a.plant("web", content)
	seen := a.call("host_read", args{"host": "web", "path": "f"})
	a.call("host_write", args{"host": "web", "path": "f", "content_base64": []byte(seen.Content + string(seen.Binary))})
	written, err := os.ReadFile(filepath.Join(a.homes["web"], "f"))
	require.NoError(a.t, err)
	require.Equal(a.t, content, string(written), "a round trip as %s changed the file", a.form)
}

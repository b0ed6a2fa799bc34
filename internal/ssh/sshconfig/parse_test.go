package sshconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func reader(home string) Reader {
	return Reader{Home: home, LookupEnv: func(name string) (string, bool) { return "/env/" + name, true }}
}

func TestLookup(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("ssh is not installed")
	}
	home := filepath.Join(t.TempDir(), "100%d")
	require.NoError(t, os.MkdirAll(filepath.Join(home, ".ssh"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".ssh", "config"), []byte(`Host other	box
	HostName %h.example.com
	Port=2200
	IdentityFile "~/my keys/%r@%h:%p-%n%%"
	IdentityFile ${KEYS}/id
	CertificateFile %d/%k
	IdentityAgent ~/.ssh/%h.sock
	UserKnownHostsFile "/a b/c" ~/.ssh/%h
	GlobalKnownHostsFile none
	ProxyJump a@one:22,ssh://two
Match exec "true" user admin
	IdentitiesOnly yes
`), 0o600))

	host, err := reader(home).Lookup(t.Context(), "admin", "box", 0)
	require.NoError(t, err)
	assert.Equal(t, Host{
		User: "admin", Name: "box.example.com", Port: 2200, IdentitiesOnly: true,
		IdentityFiles:    []string{home + "/my keys/admin@box.example.com:2200-box%", "/env/KEYS/id"},
		CertificateFiles: []string{home + "/box"},
		AgentSocket:      home + "/.ssh/box.example.com.sock",
		KnownHostsFiles:  []string{"/a b/c", home + "/.ssh/box.example.com"},
		Jumps:            []string{"a@one:22", "two"},
	}, host)
}

// ssh itself fills in the tokens of IdentityAgent, which makes that the oracle.
func TestTokensAsSSHFillsThemIn(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("ssh is not installed")
	}
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".ssh", "config"), []byte(`ControlPath none
IdentityAgent /%C-%L-%l-%i-%u-%h-%k-%n-%p-%r
IdentityFile /%C-%L-%l-%i-%u-%h-%k-%n-%p-%r
CertificateFile /via-%j
Host box
	HostName box.example.com
	ProxyJump %r@gate.%h,%r@10.0.0.1:2200
`), 0o600))

	host, err := reader(home).Lookup(t.Context(), "admin", "box", 7)
	require.NoError(t, err)
	assert.Equal(t, []string{host.AgentSocket}, host.IdentityFiles)
	assert.Equal(t, []string{"admin@gate.box.example.com", "admin@[10.0.0.1]:2200"}, host.Jumps)
	assert.Equal(t, []string{"/via-10.0.0.1"}, host.CertificateFiles)

	host, err = reader(home).Lookup(t.Context(), "admin", "other", 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"/via-"}, host.CertificateFiles)
}

func FuzzParse(f *testing.F) {
	f.Add("hostname a\nport 22\nidentityfile ~/%h${X}%\nuserknownhostsfile /a b ~/c\nproxyjump a,b\n")
	f.Fuzz(func(t *testing.T, out string) {
		if host, err := reader("/home").parse(out, "box"); err == nil {
			require.NotEmpty(t, host.Name)
		}
	})
}

func FuzzProxyCommand(f *testing.F) {
	f.Add(`ssh -q -l me -p 2222 -W "[%h]:%p" bastion`, "box")
	f.Add("nc %h %p", "$(id)")
	f.Fuzz(func(t *testing.T, line, host string) {
		const shellActsOn = "$`\\\"';&|<>() \t\n*?~"
		if _, err := proxyCommand("nc %h", map[string]string{"%h": host}); err == nil {
			require.False(t, strings.ContainsAny(host, shellActsOn))
		}
		filled, err := proxyCommand(line, map[string]string{"%h": host, "%p": "22", "%%": "%"})
		if jump, ok := asJump(filled, host, "22"); ok && err == nil {
			require.False(t, strings.ContainsAny(jump, shellActsOn), jump)
		}
	})
}

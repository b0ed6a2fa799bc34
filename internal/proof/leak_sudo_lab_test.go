//go:build lab && linux

package proof_test

import (
	"encoding/pem"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// The embedded server has no sudo, and its key no passphrase. Here all three
// secrets lie in a file that only root can read.
func TestLabNoSecretLeaksThroughSudo(t *testing.T) {
	together(t, map[string]lab.Host{
		"OpenSSH": {}, "requiretty": {Account: "ttysudo"}, "Dropbear": {Port: lab.Dropbear},
	}, func(t *testing.T, host lab.Host) {
		t.Helper()
		a := newSudoAgent(t, lab.Config(t, host))
		path := filepath.Join(t.TempDir(), "f")
		for _, secret := range a.secrets {
			var all strings.Builder
			for _, f := range forms() {
				all.WriteString(f.encode("<"+secret) + "\n")
			}
			require.NotEmpty(t, a.oracle.find(all.String()))
			writeFile(t, path, all.String())
			assert.Contains(t, a.call("host_run", args{"command": "cat " + path + " | tee /dev/stderr", "sudo": true}).Stdout, "[masked:")
			a.page("host_read", args{"path": path, "sudo": true}, 0, all.Len())
			a.try("host_get", args{"remote": path, "local": "got", "sudo": true}) // UTF-16 makes it a binary file
			a.try("host_read", args{"path": path + "/" + secret, "sudo": true})
		}

		writeFile(t, path, strings.Join(a.secrets, "\n")+"\nend\n")
		a.call("host_get", args{"remote": path, "local": "got", "sudo": true})
		shell := a.call("host_shell_open", nil).Shell
		assert.Contains(t, a.call("host_shell_send", args{
			"shell": shell, "text": "sudo cat " + path, "keys": []string{"enter", "sudo-password"}, "wait_for": "^end$", "wait_seconds": patience.Seconds(),
		}).Output, "[masked:")

		a.call("host_run", args{"command": "sleep 600; : " + path, "sudo": true, "background": true})
		processes := lab.Root(t, "cat /proc/[0-9]*/cmdline || true") // some end meanwhile
		require.Contains(t, processes, path)
		a.search("the process list", processes)
		a.finish()
	})
}

// newSudoAgent signs in with the lab's key, which it puts under a passphrase.
func newSudoAgent(t *testing.T, link targethost.Config) *agent {
	t.Helper()
	a := &agent{t: t, rand: rand.New(rand.NewPCG(*seed, 0)), oracle: oracle{}, succeeded: map[string]int{}}
	a.leaked = func(place, found, text string) { t.Fatalf("%s holds %q:\n%.3000q", place, found, text) }

	signIn, ok := link.SignIn.(targethost.SignIn)
	require.True(t, ok)
	key, passphrase := &signIn.Keys[0], a.word(20)
	unlocked, err := ssh.ParseRawPrivateKey([]byte(key.PEM.Value))
	require.NoError(t, err)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(unlocked, "", []byte(passphrase))
	require.NoError(t, err)
	key.PEM.Value, key.Passphrase.Value = string(pem.EncodeToMemory(locked)), passphrase

	a.secrets = []string{signIn.SudoPassword.Value, passphrase, key.PEM.Value}
	const publicPart = 132 // bytes, and a whole number of base64 groups
	for _, secret := range []string{signIn.SudoPassword.Value, passphrase, inBase64(string(locked.Bytes[publicPart:]))} {
		a.oracle.learn(secret)
	}
	a.run = start(t, oneHost(t.TempDir(), link))
	return a
}

//go:build linux

package proof_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A site is the server behind the host web. Its sign-in is made for one agent,
// so that no other process can hold a part of it.
type site struct {
	link      targethost.Config
	signIn    targethost.SignIn
	answer    string // the person's, to the server's question
	key       ed25519.PrivateKey
	lockKey   bool // the run gets the key under a passphrase
	maskFound bool
	home      string // the test can write there
	hasSudo   bool   // then the test is root, and the account has uid and gid
	uid, gid  int
	// processes returns the file cmdline or environ of each of the server's processes.
	processes func(file string) string
}

func embeddedSite(t *testing.T) site {
	t.Helper()
	return siteOf(t, serve(t, hosttest.Options{}))
}

// tunnelledSite is a VM on a loopback port, which asks the person for a second secret.
func tunnelledSite(t *testing.T) site {
	t.Helper()
	answer := awkwardPassword()
	server := serve(t, hosttest.Options{Code: answer})
	s := siteOf(t, server)
	s.answer, s.link.Person = answer, answering(answer)
	s.link.AllowTunnel, s.link.Address.Host = true, "localhost"
	s.link.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return server.DialContext(ctx, network, server.Addr().String())
	}
	return s
}

type answering string

func (a answering) Answer(context.Context, string) (string, error) { return string(a), nil }
func (answering) Show([]string)                                    {}

func siteOf(t *testing.T, server *hosttest.Server) site {
	t.Helper()
	signIn := server.SignIn()
	signIn.SudoPassword = mask.NewSecret(signIn.SudoPassword.Name, awkwardPassword())
	key, err := ssh.ParseRawPrivateKey([]byte(signIn.Keys[0].PEM.Reveal()))
	require.NoError(t, err)
	return site{
		link: server.Config(), signIn: signIn, key: *key.(*ed25519.PrivateKey), home: server.Dir(),
		processes: func(file string) string { return readEach(processesOf(server), file) },
	}
}

// awkwardPassword has no piece in common with another, which an agent that shares
// the server could be sending.
func awkwardPassword() string {
	return rand.Text()[:10] + ` '"` + rand.Text()[:5] + `$&<` + rand.Text()[:5] + `\+` + rand.Text()[:10]
}

// own gives the account all that is in its home.
func (s site) own(t *testing.T) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(s.home, func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, s.uid, s.gid)
	}))
}

func lock(t *testing.T, file *targethost.Key, key ed25519.PrivateKey, passphrase string) {
	t.Helper()
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	require.NoError(t, err)
	file.PEM, file.Passphrase = mask.NewSecret(file.PEM.Name, string(pem.EncodeToMemory(locked))), mask.NewSecret(file.Passphrase.Name, passphrase)
}

// copiesOf returns files that the run was never given: key as ssh-keygen saves it
// anew, with other check values, and as PKCS #8.
func copiesOf(t *testing.T, key ed25519.PrivateKey) []string {
	t.Helper()
	openSSH, err := ssh.MarshalPrivateKey(key, "a copy")
	require.NoError(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return []string{
		"-----BEGIN " + openSSH.Type + "-----\n" + wrap(base64.StdEncoding.EncodeToString(openSSH.Bytes), 70, "\n") + "\n-----END " + openSSH.Type + "-----\n",
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8})),
	}
}

// privatePart returns the digits of a key file that must stay unknown.
func privatePart(t *testing.T, file string, key ed25519.PrivateKey) string {
	t.Helper()
	block, _ := pem.Decode([]byte(file))
	require.NotNil(t, block)
	raw := string(block.Bytes)
	if at := strings.Index(raw, string(key.Seed())); at >= 0 {
		return inBase64(raw[(at+2)/3*3:][:30]) // whole groups
	}
	const clearPart = 132 // bytes of a locked file, and a whole number of groups
	return inBase64(raw[clearPart:])
}

package knownhosts_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/knownhosts"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func signer(key crypto.Signer) ssh.Signer { return must(ssh.NewSignerFromSigner(key)) }

func newEd25519() ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	return signer(must(key, err))
}

// The server's three keys, a key that it does not have, and two authorities.
var (
	edKey   = newEd25519()
	ecKey   = signer(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	rsaKey  = signer(must(rsa.GenerateKey(rand.Reader, 1024))) // small, as 50 test processes each make one
	allKeys = []ssh.Signer{rsaKey, ecKey, edKey}
	oldKey  = newEd25519()
	ca      = newEd25519()

	secondCAKey = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	secondCA    = signer(secondCAKey)
)

func keyText(s ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(s.PublicKey())))
}

func fingerprint(s ssh.Signer) string { return ssh.FingerprintSHA256(s.PublicKey()) }

// list writes a known_hosts file, in which <ed> and the like stand for keys.
func list(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "known_hosts")
	require.NoError(tb, os.WriteFile(path, []byte(expand(text)), 0o600))
	return path
}

func expand(text string) string {
	return strings.NewReplacer("<ed>", keyText(edKey), "<ec>", keyText(ecKey), "<rsa>", keyText(rsaKey),
		"<old>", keyText(oldKey), "<ca>", keyText(ca), "<ca2>", keyText(secondCA)).Replace(text)
}

// certified returns the server's keys and a certificate for its ed25519 key.
func certified(authority ssh.Signer, change func(*ssh.Certificate)) []ssh.Signer {
	cert := &ssh.Certificate{
		Key: edKey.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"box", "127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity,
	}
	if change != nil {
		change(cert)
	}
	return append([]ssh.Signer{must(ssh.NewCertSigner(must(cert, cert.SignCert(rand.Reader, authority)), edKey))}, allKeys...)
}

// serve starts an SSH server on loopback that lets anyone in and runs nothing.
func serve(t *testing.T, keys ...ssh.Signer) *net.TCPAddr {
	t.Helper()
	config := &ssh.ServerConfig{NoClientAuth: true}
	for _, key := range keys {
		config.AddHostKey(key)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() {
				defer conn.Close()
				if _, channels, requests, err := ssh.NewServerConn(conn, config); err == nil {
					running.Go(func() { ssh.DiscardRequests(requests) })
					for channel := range channels {
						_ = channel.Reject(ssh.Prohibited, "signed in")
					}
				}
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().(*net.TCPAddr)
}

// connect runs handshakes with addr as a link does, and counts them.
func connect(ctx context.Context, v knownhosts.Verifier, addr net.Addr, host string, port uint16) (trust knownhosts.Trust, dials int, err error) {
	check, err := v.Begin(ctx, host, port)
	for err == nil {
		dials++
		var client *ssh.Client
		client, err = ssh.Dial("tcp", addr.String(), &ssh.ClientConfig{
			HostKeyAlgorithms: check.Algorithms(),
			HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) (err error) {
				trust, err = check.Verify(ctx, key)
				return err
			},
		})
		if err == nil {
			return trust, dials, client.Close()
		}
		err = check.Again(err)
	}
	return knownhosts.Trust{}, dials, err
}

// verify judges one key of box, with no handshake.
func verify(ctx context.Context, v knownhosts.Verifier, key ssh.Signer) error {
	check, err := v.Begin(ctx, "box", 22)
	if err == nil {
		_, err = check.Verify(ctx, key.PublicKey())
	}
	return err
}

func sayYes(context.Context, knownhosts.Offer) (bool, error) { return true, nil }

func neverAsk(context.Context, knownhosts.Offer) (bool, error) {
	return true, errors.New("a person was asked")
}

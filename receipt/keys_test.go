package receipt_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/receipt"
)

func TestKeyFiles(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	saved := func(text []byte) string { // as Notepad would
		path := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
		return path
	}
	openSSH := func(block *pem.Block, err error) string {
		require.NoError(t, err)
		return saved(pem.EncodeToMemory(block))
	}
	pkcs8, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	pkix, err := x509.MarshalPKIXPublicKey(public)
	require.NoError(t, err)
	sshPublic, err := ssh.NewPublicKey(public)
	require.NoError(t, err)

	for privateFile, publicFile := range map[string]string{
		openSSH(ssh.MarshalPrivateKey(private, "")):                 saved(ssh.MarshalAuthorizedKey(sshPublic)),
		openSSH(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}, nil): openSSH(&pem.Block{Type: "PUBLIC KEY", Bytes: pkix}, nil),
	} {
		signing, err := receipt.LoadSigningKey(privateFile)
		require.NoError(t, err)
		assert.Equal(t, public, signing.Public())
		verifying, err := receipt.LoadPublicKey(publicFile)
		require.NoError(t, err)
		assert.Equal(t, public, verifying)

		_, err = receipt.LoadSigningKey(publicFile)
		require.ErrorIs(t, err, receipt.ErrBadKey)
		_, err = receipt.LoadPublicKey(privateFile)
		require.ErrorIs(t, err, receipt.ErrBadKey)
	}

	_, err = receipt.LoadSigningKey(openSSH(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("locked"))))
	require.ErrorContains(t, err, "without a passphrase")
	_, err = receipt.LoadSigningKey("the-key-itself")
	require.ErrorIs(t, err, receipt.ErrBadKey)
	assert.NotContains(t, err.Error(), "the-key-itself")
}

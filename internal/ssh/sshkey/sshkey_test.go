package sshkey_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

const passphrase = "open sesame"

func newKey(tb testing.TB) (string, ssh.Signer) {
	tb.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(tb, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(tb, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(tb, err)
	return string(pem.EncodeToMemory(block)), signer
}

func TestEveryFormatThatSSHKeygenWrites(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	for name, args := range map[string]string{
		"OpenSSH ed25519": "-t ed25519", "OpenSSH ECDSA": "-t ecdsa", "OpenSSH RSA": "-t rsa -b 1024",
		"PKCS#1": "-t rsa -b 1024 -m PEM", "SEC 1": "-t ecdsa -m PEM",
		"PKCS#8 RSA": "-t rsa -b 1024 -m PKCS8", "PKCS#8 ECDSA": "-t ecdsa -m PKCS8",
	} {
		for _, lock := range []string{"", passphrase} {
			t.Run(name+" "+lock, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "id")
				out, err := exec.Command("ssh-keygen", append(strings.Fields(args), "-q", "-a", "1", "-N", lock, "-f", path)...).CombinedOutput()
				require.NoError(t, err, "%s", out)
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				public, err := os.ReadFile(path + ".pub")
				require.NoError(t, err)

				info, err := sshkey.Inspect(string(text))
				require.NoError(t, err)
				assert.Equal(t, lock != "", info.Locked)
				signers, err := sshkey.Signers(string(text), passphrase, nil)
				require.NoError(t, err)
				assert.Equal(t, sshkey.Public(string(public)).Marshal(), signers[0].PublicKey().Marshal())
				unlocked, err := sshkey.Inspect(sshkey.Unlock(string(text), passphrase))
				require.NoError(t, err)
				assert.Equal(t, sshkey.Info{Public: signers[0].PublicKey()}, unlocked)

				if info.Locked {
					_, err = sshkey.Signers(string(text), "", nil)
					require.ErrorIs(t, err, fault.SignInMissing)
					_, err = sshkey.Signers(string(text), "another", nil)
					require.ErrorIs(t, err, fault.BadKey)
					require.ErrorIs(t, err, sshkey.ErrPassphrase)
				}
			})
		}
	}
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	text, signer := newKey(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"byte order mark":  "\ufeff" + text,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"indented":         "  " + strings.ReplaceAll(text, "\n", " \n\t"),
		"blank lines":      strings.ReplaceAll(text, "\n", "\n\n"),
		"no last newline":  strings.TrimSpace(text),
		"after parameters": "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n" + text,
	} {
		signers, err := sshkey.Signers(saved, "", nil)
		require.NoError(t, err, name)
		assert.Equal(t, signer.PublicKey().Marshal(), signers[0].PublicKey().Marshal(), name)
	}
}

func TestWhatIsNoKeyIsNamed(t *testing.T) {
	text, signer := newKey(t)
	armor := func(kind, body string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(body)}))
	}
	ofType := func(name string) string {
		public := ssh.Marshal(struct{ Type, Key string }{name, "x"})
		return armor("OPENSSH PRIVATE KEY", "openssh-key-v1\x00"+string(ssh.Marshal(struct {
			Cipher, KDF, KDFOptions string
			Keys                    uint32
			Public                  []byte
		}{"none", "none", "", 1, public}))+"hunter2")
	}
	for want, given := range map[string]string{
		"empty":                              " \n",
		"not a private key":                  "hunter2",
		"without .pub":                       string(ssh.MarshalAuthorizedKey(signer.PublicKey())),
		"public key":                         "---- BEGIN SSH2 PUBLIC KEY ----\n",
		"puttygen":                           "PuTTY-User-Key-File-3: ssh-ed25519\nPrivate-Lines: 1\nhunter2\n",
		"cut short":                          text[:200],
		"joined":                             strings.ReplaceAll(text, "\n", `\n`),
		"DSA":                                armor("DSA PRIVATE KEY", "x"),
		"security key. Load it with ssh-add": ofType("sk-ssh-ed25519@openssh.com"),
		"type ssh-mldsa44-ed25519":           ofType("ssh-mldsa44-ed25519"),
		"damaged":                            armor("RSA PRIVATE KEY", "hunter2"),
	} {
		_, err := sshkey.Inspect(given)
		require.ErrorIs(t, err, fault.BadKey, want)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestDamagedLockedPKCS8(t *testing.T) {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	der, err := pkcs8.MarshalPrivateKey(private, []byte(passphrase), nil)
	require.NoError(t, err)
	der[len(der)-65]-- // the ciphertext's length: no longer whole blocks
	_, err = sshkey.Signers(string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der})), passphrase, nil)
	require.ErrorIs(t, err, fault.BadKey)
	assert.ErrorContains(t, err, "damaged")
}

func TestCertificate(t *testing.T) {
	text, signer := newKey(t)
	other, authority := newKey(t)
	cert := &ssh.Certificate{Key: signer.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"admin"}, ValidBefore: ssh.CertTimeInfinity}
	require.NoError(t, cert.SignCert(rand.Reader, authority))
	line := ssh.MarshalAuthorizedKey(cert)

	signers, err := sshkey.Signers(text, "", line)
	require.NoError(t, err)
	require.Len(t, signers, 2)
	assert.Equal(t, ssh.CertAlgoED25519v01, signers[0].PublicKey().Type())
	assert.Equal(t, ssh.KeyAlgoED25519, signers[1].PublicKey().Type())

	signers, err = sshkey.Signers(other, "", line)
	require.NoError(t, err)
	assert.Len(t, signers, 1, "the certificate of another key is left out")

	_, err = sshkey.Signers(text, "", []byte("nonsense"))
	assert.ErrorIs(t, err, fault.BadKey)
}

func FuzzInspect(f *testing.F) {
	text, _ := newKey(f)
	f.Add(text)
	f.Add("\xff\xfe-")
	f.Fuzz(func(t *testing.T, text string) {
		info, err := sshkey.Inspect(text)
		if err != nil {
			require.ErrorIs(t, err, fault.BadKey)
		} else {
			require.True(t, info.Locked || info.Public != nil)
		}
	})
}

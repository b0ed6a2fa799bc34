package keylines_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/mask/internal/keylines"
)

func secretLines(t *testing.T, file string) []string {
	t.Helper()
	keys := keylines.Parse(file)
	require.Len(t, keys, 1)
	return keys[0].Secret
}

func TestKeyFromSSHKeygen(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	path := filepath.Join(t.TempDir(), "id")
	require.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", strings.Repeat("c", 100), "-f", path).Run())
	file, err := os.ReadFile(path)
	require.NoError(t, err)

	// Before these come the armour and the common start; after them, the comment.
	want := strings.Split(string(file), "\n")[2:6]
	assert.Equal(t, want, secretLines(t, string(file)))
	assert.Equal(t, want, secretLines(t, "\ufeff  "+strings.ReplaceAll(string(file), "\n", "\r\n  ")))
}

func TestDSAKeepsItsSecretLast(t *testing.T) {
	numbers := []*big.Int{big.NewInt(0)}
	for _, size := range []int{128, 20, 128, 128, 20} {
		number := make([]byte, size)
		rand.Read(number)
		number[0] = 1
		numbers = append(numbers, new(big.Int).SetBytes(number))
	}
	der, err := asn1.Marshal(numbers)
	require.NoError(t, err)
	file := string(pem.EncodeToMemory(&pem.Block{Type: "DSA PRIVATE KEY", Bytes: der}))
	lines := strings.Split(strings.ReplaceAll(file, "=", ""), "\n")
	assert.Equal(t, lines[9:11], secretLines(t, file))
}

func TestAllOfAnUnknownKindIsSecret(t *testing.T) {
	file := string(pem.EncodeToMemory(&pem.Block{Type: "ODD PRIVATE KEY", Bytes: []byte(strings.Repeat("unknown ", 12))}))
	assert.Equal(t, strings.Split(file, "\n")[1:3], secretLines(t, file))
	assert.Empty(t, keylines.Parse(strings.ReplaceAll(file, "PRIVATE", "PUBLIC")))
}

func FuzzParse(f *testing.F) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(f, err)
	openSSH, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(f, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(f, err)
	f.Add(openSSH.Bytes)
	f.Add(pkcs8)
	f.Add([]byte("\x30\x0d\x02\x01\x01\x04\x08a scalar"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, kind := range []string{"", "OPENSSH ", "EC ", "RSA "} {
			file := string(pem.EncodeToMemory(&pem.Block{Type: kind + "PRIVATE KEY", Bytes: raw}))
			for _, key := range keylines.Parse(file) {
				for _, line := range key.Secret {
					require.Contains(t, file, "\n"+line)
					require.GreaterOrEqual(t, len(line), 6)
				}
			}
		}
	})
}

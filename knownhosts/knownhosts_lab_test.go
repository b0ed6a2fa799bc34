//go:build lab

package knownhosts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func probe(t *testing.T, port uint16, v knownhosts.Verifier) (knownhosts.Trust, error) {
	t.Helper()
	config := lab.Config(t, lab.Host{Port: port})
	config.HostKeys = v
	info, err := targethost.Probe(t.Context(), config)
	return info.HostKey, err
}

func TestLabEveryKeyTypeCanBeRecordedOrPinned(t *testing.T) {
	var keys []ssh.PublicKey
	for _, name := range []string{"ed25519", "ecdsa", "rsa"} {
		key, _, _, _, err := ssh.ParseAuthorizedKey(must(os.ReadFile(filepath.Join(lab.Env(t, "LAB"), "host_"+name+".pub"))))
		require.NoError(t, err)
		keys = append(keys, key)
	}
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
		for _, recorded := range keys {
			v := knownhosts.Verifier{UserFiles: []string{list(t, "* "+string(ssh.MarshalAuthorizedKey(recorded)))}}
			trust, err := probe(t, port, v)
			require.NoError(t, err)
			assert.Equal(t, recorded.Type(), trust.Type)
			for _, pinned := range keys {
				v.Pin = ssh.FingerprintSHA256(pinned)
				trust, err = probe(t, port, v)
				require.NoError(t, err)
				assert.Equal(t, v.Pin, trust.Fingerprint)
			}
		}
	}
}

func TestLabAWrongPinIsAChangedKey(t *testing.T) {
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
		t.Run(fmt.Sprint(port), func(t *testing.T) {
			_, err := probe(t, port, knownhosts.Verifier{Pin: fingerprint(oldKey)})
			require.ErrorIs(t, err, knownhosts.ErrChanged)
			require.ErrorContains(t, err, lab.Env(t, "LAB_FINGERPRINT"))
		})
	}
}

package sshkey_test

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

func TestFindHostKey(t *testing.T) {
	t.Parallel()
	etc, elsewhere := t.TempDir(), t.TempDir()
	keyIn := func(path string) ssh.PublicKey {
		public, _, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		key, err := ssh.NewPublicKey(public)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, ssh.MarshalAuthorizedKey(key), 0o600))
		return key
	}
	folders := []string{filepath.Join(etc, "absent"), etc}
	config := "#HostKey /x\r\n  hostkey \"" + filepath.Join(elsewhere, "my key") + "\"\r\n"
	require.NoError(t, os.WriteFile(filepath.Join(etc, "sshd_config"), []byte(config), 0o600))
	for path, own := range map[string]bool{
		filepath.Join(etc, "ssh_host_ed25519_key.pub"): true,
		filepath.Join(elsewhere, "my key.pub"):         true,
		filepath.Join(elsewhere, "vm.pub"):             false,
	} {
		found, err := sshkey.FindHostKey(keyIn(path), folders)
		require.NoError(t, err)
		assert.Equal(t, own, found == path, path)
	}

	vm := keyIn(filepath.Join(elsewhere, "vm.pub"))
	for files, couldBeIt := range map[string]bool{
		"dropbear_ed25519_host_key":                     true,
		"ssh_host_ed25519_key":                          true,
		"ssh_host_ed25519_key ssh_host_ed25519_key.pub": true,
		"ssh_host_other_key":                            true,
		"ssh_host_ed25519_key.pub/unreadable":           true,
		"dropbear_rsa_host_key ssh_host_dsa_key":        false,
		"ssh_host_key ssh_host_key.pub ssh_known_hosts": false,
	} {
		empty, folder := fstest.MapFS{}, t.TempDir()
		for name := range strings.FieldsSeq(files) {
			empty[name] = &fstest.MapFile{}
		}
		require.NoError(t, os.CopyFS(folder, empty))
		_, err := sshkey.FindHostKey(vm, []string{folder})
		assert.Equal(t, couldBeIt, err != nil, files)
	}
}

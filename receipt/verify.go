package receipt

import (
	"crypto/ed25519"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// Verify returns the receipt in dir if every log has the hash that it gives,
// and none is missing or added.
//
// With a key, the receipt must also be signed by that key. With nil, a signed
// receipt is checked against the key that it names. That reveals damage, but not a
// forger who rewrote receipt.json and signed it anew, or left it unsigned.
func Verify(dir string, key ed25519.PublicKey) (Receipt, error) {
	dir = locate(dir)
	receipt, data, err := load(dir)
	if err != nil {
		return Receipt{}, err
	}
	if receipt.State == Open {
		return Receipt{}, ErrIncomplete.Errorf("the run in %s is still going, or was cut off, "+
			"so its receipt has no hashes", dir).
			Next("Wait for it to end, or show the receipt to see what it had begun")
	}
	if err := checkSignature(dir, receipt, data, key); err != nil {
		return Receipt{}, err
	}
	if err := checkFiles(dir, receipt); err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

func checkSignature(dir string, receipt Receipt, data []byte, key ed25519.PublicKey) error {
	signature, err := os.ReadFile(filepath.Join(dir, signatureName))
	switch {
	case key != nil && len(key) != ed25519.PublicKeySize:
		return ErrInvalid.Errorf("the key has %d bytes, not %d", len(key), ed25519.PublicKeySize).
			Next("Give an Ed25519 public key")
	case key == nil && receipt.SignedBy == "" && receipt.PublicKey == nil && errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return untrusted("the receipt has no signature: %w", err)
	case len(receipt.PublicKey) != ed25519.PublicKeySize || receipt.SignedBy != fingerprint(receipt.PublicKey),
		!ed25519.Verify(receipt.PublicKey, data, signature):
		return untrusted("the receipt does not match its signature")
	case key != nil && !key.Equal(receipt.PublicKey):
		return untrusted("the receipt was not signed by the key %s", fingerprint(key))
	}
	return nil
}

func checkFiles(dir string, receipt Receipt) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unreadable(err)
	}
	missing := maps.Clone(receipt.Files)
	for _, entry := range entries {
		name := entry.Name()
		want, listed := receipt.Files[name]
		switch {
		case !listed && name != folderName && !strings.Contains(strings.ToLower(name), ".log"):
			continue
		case !listed || !entry.Type().IsRegular():
			return untrusted("%s is not a file that the run left", name)
		}
		if got, err := localfile.SHA256(filepath.Join(dir, name)); err != nil {
			return unreadable(err)
		} else if got != want {
			return untrusted("%s is not as the run wrote it", name)
		}
		delete(missing, name)
	}
	if len(missing) > 0 {
		return untrusted("%s is missing", slices.Sorted(maps.Keys(missing))[0])
	}
	for _, host := range receipt.Hosts {
		if _, listed := receipt.Files[logName(host.ID)]; !listed {
			return untrusted("the receipt has no hash for %s", logName(host.ID))
		}
	}
	return nil
}

// fingerprint returns what ssh-keygen -l prints for key.
func fingerprint(key ed25519.PublicKey) string {
	public, _ := ssh.NewPublicKey(key) // its size has been checked
	return ssh.FingerprintSHA256(public)
}

func untrusted(format string, args ...any) error {
	return ErrInvalid.Errorf(format, args...).Next("Do not rely on this copy of the receipt")
}

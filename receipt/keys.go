package receipt

import (
	"crypto/ed25519"
	"errors"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// ErrBadKey means that a file holds no key to sign or verify with.
const ErrBadKey = fault.BadKey

const maxKeyFile = 64 << 10

// LoadSigningKey reads an Ed25519 private key that has no passphrase, as
// ssh-keygen or OpenSSL writes it.
func LoadSigningKey(path string) (ed25519.PrivateKey, error) {
	text, err := readKey(path)
	if err != nil {
		return nil, err
	}
	return sshkey.Ed25519(text)
}

// LoadPublicKey reads the public half of such a key, for [Verify].
func LoadPublicKey(path string) (ed25519.PublicKey, error) {
	text, err := readKey(path)
	if err != nil {
		return nil, err
	}
	return sshkey.Ed25519Public(text)
}

// readKey does not repeat a path that leads nowhere, which may be the key itself.
func readKey(path string) (string, error) {
	text, err := localfile.ReadText(path, maxKeyFile)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = ErrBadKey.Errorf("the file of the receipt's key cannot be read: %w", failure.Err).Next("Check its path")
	}
	return string(text), err
}

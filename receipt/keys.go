package receipt

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"io"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// ErrBadKey means that a file holds no key to sign or verify with.
const ErrBadKey = fault.BadKey

const maxKeyFile = 64 << 10

// LoadSigningKey reads an Ed25519 private key that has no passphrase, as
// ssh-keygen or OpenSSL writes it. Unlike an [ed25519.PrivateKey], which signs a
// receipt as well, the result cannot be printed.
func LoadSigningKey(path string) (crypto.Signer, error) {
	text, err := readKey(path)
	if err != nil {
		return nil, err
	}
	key, err := sshkey.Ed25519(text)
	if err != nil {
		return nil, err
	}
	return unprintable(func() ed25519.PrivateKey { return key }), nil
}

// An unprintable is a key behind a function, which fmt shows as an address.
type unprintable func() ed25519.PrivateKey

func (key unprintable) Public() crypto.PublicKey { return key().Public() }

func (key unprintable) Sign(random io.Reader, message []byte, opts crypto.SignerOpts) ([]byte, error) {
	return key().Sign(random, message, opts)
}

// checkSigner returns nil for no key, and refuses any but an Ed25519 one.
func checkSigner(key crypto.Signer) (crypto.Signer, error) {
	plain, isPlain := key.(ed25519.PrivateKey)
	if key == nil || isPlain && plain == nil {
		return nil, nil
	}
	if !isPlain || len(plain) == ed25519.PrivateKeySize { // Public panics on a short one
		if _, ok := key.Public().(ed25519.PublicKey); ok {
			return key, nil
		}
	}
	return nil, ErrFailed.Errorf("the signing key is of another kind or size").Next("Give an Ed25519 private key")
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

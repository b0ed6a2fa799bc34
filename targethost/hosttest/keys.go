package hosttest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

// secrets is the one sign-in that a server accepts.
type secrets struct {
	publicKey  ssh.PublicKey
	privateKey mask.Secret
	password   mask.Secret
}

func newSecrets() (*secrets, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	publicKey, err := ssh.NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, err
	}
	return &secrets{
		publicKey:  publicKey,
		privateKey: mask.NewSecret("key", string(pem.EncodeToMemory(block))),
		password:   mask.NewSecret("password", rand.Text()),
	}, nil
}

// ChangePassword makes the server refuse the password that it has handed out so far.
func (s *Server) ChangePassword() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets.password = mask.NewSecret(s.secrets.password.Name, rand.Text())
}

func (s *Server) password() mask.Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets.password
}

// HostKeys returns the current host keys, in the order of [Options.HostKeyTypes].
func (s *Server) HostKeys() []ssh.PublicKey {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := make([]ssh.PublicKey, len(s.hostKeys))
	for i, signer := range s.hostKeys {
		keys[i] = signer.PublicKey()
	}
	return keys
}

// ChangeHostKeys gives the server new host keys of the same types.
// Connections that are open keep the old ones.
func (s *Server) ChangeHostKeys() error {
	types := s.opts.HostKeyTypes
	if len(types) == 0 {
		types = []string{ssh.KeyAlgoED25519}
	}
	signers := make([]ssh.Signer, len(types))
	for i, keyType := range types {
		var err error
		if signers[i], err = newHostKey(keyType); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hostKeys = signers
	return nil
}

func newHostKey(keyType string) (ssh.Signer, error) {
	var key crypto.Signer
	var err error
	switch keyType {
	case ssh.KeyAlgoED25519:
		_, key, err = ed25519.GenerateKey(nil)
	case ssh.KeyAlgoECDSA256:
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case ssh.KeyAlgoRSA:
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	default:
		err = fault.BadArguments.Errorf("the embedded server has no host key of type %q", keyType).
			Next("Use %s, %s or %s", ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSA)
	}
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromSigner(key)
}

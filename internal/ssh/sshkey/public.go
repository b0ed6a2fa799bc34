package sshkey

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Bare returns the key that a certificate is for, or else key itself.
func Bare(key ssh.PublicKey) ssh.PublicKey {
	parsed := key
	if held, ok := key.(*agent.Key); ok && strings.Contains(held.Format, "-cert-") { // whose type hides what it is
		parsed, _ = ssh.ParsePublicKey(held.Blob)
	}
	if cert, ok := parsed.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// Same reports whether a and b are one key, or one certificate.
func Same(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// Public parses the content of a .pub file, and returns nil for anything else.
func Public(text string) ssh.PublicKey {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(tidy(text)))
	if err != nil {
		return nil
	}
	return key
}

// TypeMissing reports whether a handshake failed because the server has no host
// key of the types that were asked for.
func TypeMissing(err error) bool {
	mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	return ok && mismatch.What == "host key"
}

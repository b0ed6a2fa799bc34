package sshkey

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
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
	text = tidy(text)
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
		return key
	}
	// A key of a type that is newer than x/crypto can still be found in an agent.
	if words := strings.Fields(text); len(words) > 1 && !strings.Contains(words[0], "-cert") {
		blob, err := base64.StdEncoding.DecodeString(words[1])
		if err == nil && typeIn(blob) == words[0] && !slices.Contains(signable, words[0]) {
			return &agent.Key{Format: words[0], Blob: blob}
		}
	}
	return nil
}

// TypeMissing reports whether a handshake failed because the server has no host
// key of the types that were asked for.
func TypeMissing(err error) bool {
	mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	return ok && mismatch.What == "host key"
}

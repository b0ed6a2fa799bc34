package sshkey

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
)

// Unlock returns the private key in text as a tidy file with no passphrase. A key
// that cannot be unlocked stays as it is, and [Signers] says why.
func Unlock(text, passphrase string) string {
	block, err := findBlock(text)
	if err != nil {
		return text
	}
	if passphrase == "" {
		return tidy(text)
	}
	key, err := decrypt(block, []byte(passphrase))
	if err != nil {
		return tidy(text)
	}
	if pointer, ok := key.(*ed25519.PrivateKey); ok {
		key = *pointer
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return text
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

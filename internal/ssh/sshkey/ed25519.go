package sshkey

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// Ed25519 returns the private key in text, which has no passphrase, for
// signatures outside SSH.
func Ed25519(text string) (ed25519.PrivateKey, error) {
	block, err := findBlock(text)
	if err != nil {
		return nil, err
	}
	key, _ := ssh.ParseRawPrivateKey(pem.EncodeToMemory(block)) // any failure is the one below
	switch key := key.(type) {
	case ed25519.PrivateKey:
		return key, nil
	case *ed25519.PrivateKey:
		return *key, nil
	}
	return nil, fault.BadKey.Errorf("this is not an Ed25519 private key without a passphrase").
		Next(`Make one with ssh-keygen -t ed25519 -N "" -f FILE`)
}

// Ed25519Public returns the public key in text: a .pub file, or PEM as OpenSSL writes it.
func Ed25519Public(text string) (ed25519.PublicKey, error) {
	if key, ok := Public(text).(ssh.CryptoPublicKey); ok {
		if public, ok := key.CryptoPublicKey().(ed25519.PublicKey); ok {
			return public, nil
		}
	} else if block, _ := pem.Decode([]byte(tidy(text))); block != nil {
		key, _ := x509.ParsePKIXPublicKey(block.Bytes) // any failure is the one below
		if public, ok := key.(ed25519.PublicKey); ok {
			return public, nil
		}
	}
	return nil, fault.BadKey.Errorf("this is not an Ed25519 public key").Next("Give the .pub file of the signing key")
}

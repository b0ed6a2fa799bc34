// Package sshkey turns private key files, as people really keep them, into
// signers. It reads OpenSSH, PKCS#1, SEC 1 and PKCS#8 keys, with or without a
// passphrase. No error repeats any part of a key.
package sshkey

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// ErrPassphrase is the cause of the bad_key error for a wrong passphrase, which
// a person can mend by typing it again.
var ErrPassphrase = errors.New("the passphrase does not unlock the key")

const lockedPKCS8 = "ENCRYPTED PRIVATE KEY"

// Info is what a private key shows without its passphrase.
type Info struct {
	Locked bool
	Public ssh.PublicKey // nil for a locked key whose format hides it
}

// Inspect checks that text is a usable private key. It never derives a key
// from a passphrase, so it is quick.
func Inspect(text string) (Info, error) {
	block, err := findBlock(text)
	if err != nil {
		return Info{}, err
	}
	_, info, err := open(block)
	return info, err
}

// Signers returns the ways to sign in with the private key in text: with its
// certificate first, if there is one, and then bare. As ssh does, it ignores a
// passphrase that the key does not need and a certificate of another key.
//
// Unlocking a key is slow by design, so keep the result.
func Signers(text, passphrase string, certificate []byte) ([]ssh.Signer, error) {
	block, err := findBlock(text)
	if err != nil {
		return nil, err
	}
	signer, info, err := open(block)
	if info.Locked {
		signer, err = unlock(block, passphrase)
	}
	if err != nil {
		return nil, err
	}
	if len(certificate) == 0 {
		return []ssh.Signer{signer}, nil
	}
	cert, err := Certificate(certificate)
	if err != nil {
		return nil, err
	}
	if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
		return []ssh.Signer{certified, signer}, nil
	}
	return []ssh.Signer{signer}, nil
}

// Certificate parses the content of a file such as id_ed25519-cert.pub.
func Certificate(text []byte) (*ssh.Certificate, error) {
	if cert, ok := Public(string(text)).(*ssh.Certificate); ok {
		return cert, nil
	}
	return nil, fault.BadKey.Errorf("the key's certificate file holds no OpenSSH certificate").
		Next("Have the key signed again, or move the file away")
}

// open parses a key that is not locked. For a locked one the signer is nil.
func open(block *pem.Block) (ssh.Signer, Info, error) {
	if block.Type == lockedPKCS8 {
		return nil, Info{Locked: true}, nil
	}
	signer, err := ssh.ParsePrivateKey(pem.EncodeToMemory(block))
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return nil, Info{Locked: true, Public: locked.PublicKey}, nil
	}
	if err != nil {
		return nil, Info{}, damaged()
	}
	return signer, Info{Public: signer.PublicKey()}, nil
}

func unlock(block *pem.Block, passphrase string) (ssh.Signer, error) {
	if passphrase == "" {
		return nil, fault.SignInMissing.Errorf("the key is locked and no passphrase was given").
			Next("Give its passphrase").Suggest(hostlink.SetPassphrase, "")
	}
	key, err := decrypt(block, []byte(passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, fault.BadKey.Errorf("%w", ErrPassphrase).Next("Check the passphrase with ssh-keygen -y -f FILE")
	}
	if err != nil {
		return nil, fault.BadKey.Errorf("the key is damaged, or locked with a cipher that hostlink lacks").
			Next("Lock it again with ssh-keygen -p -f FILE, or use it through ssh-agent")
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, damaged()
	}
	return signer, nil
}

// decrypt reports a wrong passphrase as x509.IncorrectPasswordError.
func decrypt(block *pem.Block, passphrase []byte) (key any, err error) {
	if block.Type != lockedPKCS8 {
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(pem.EncodeToMemory(block), passphrase)
		if err != nil && block.Type != openSSH && !strings.Contains(err.Error(), "cannot decode") {
			// These formats have no check value: a wrong passphrase may just yield noise.
			err = x509.IncorrectPasswordError
		}
		return key, err
	}
	defer func() {
		if recover() != nil { // pkcs8 hands a file's lengths to the cipher unchecked
			key, err = nil, damaged()
		}
	}()
	key, err = pkcs8.ParsePKCS8PrivateKey(block.Bytes, passphrase)
	if err != nil && strings.Contains(err.Error(), "incorrect password") { // it has no error value
		err = x509.IncorrectPasswordError
	}
	return key, err
}

func damaged() error {
	return fault.BadKey.Errorf("the private key is damaged, or of a kind that hostlink cannot sign with").
		Next("Check it with ssh-keygen -y -f FILE, and give an Ed25519, ECDSA or RSA key")
}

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

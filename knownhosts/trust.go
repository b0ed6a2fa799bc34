package knownhosts

import (
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// A Source is where trust in a key came from.
type Source string

// The sources, as a receipt names them.
const (
	UserFile Source = "user_file" // one of Verifier.UserFiles
	OwnList  Source = "own_list"  // Verifier.OwnFile
	Pin      Source = "pin"       // Verifier.Pin
	Person   Source = "person"    // Verifier.Ask, during this check
)

// A Trust is a verified host key and the reason to trust it. Its zero value
// trusts no key.
type Trust struct {
	Key         ssh.PublicKey // for a certificate, the key that it certifies
	Type        string        // such as ssh-ed25519
	Fingerprint string        // SHA256:...
	Source      Source
	File        string // the list that holds the key or its authority; empty if none does
}

func newTrust(key ssh.PublicKey, source Source, file string) Trust {
	key = sshkey.Bare(key)
	return Trust{Key: key, Type: key.Type(), Fingerprint: ssh.FingerprintSHA256(key), Source: source, File: file}
}

// Same returns nil if key is the trusted key. It is the check for every later
// connection to the server: it reads no file and asks nobody.
func (t Trust) Same(key ssh.PublicKey) error {
	if ssh.FingerprintSHA256(sshkey.Bare(key)) == t.Fingerprint {
		return nil
	}
	return ErrChanged.Errorf("the server showed the host key %s, but earlier in this run %s %s", describe(key), t.Type,
		t.Fingerprint).
		Next("Someone may be posing as the server. Ask its owner whether the key was replaced")
}

// Algorithms returns the host key algorithms that make the server show the
// trusted key again.
func (t Trust) Algorithms() []string { return allAlgorithms(t.Type) }

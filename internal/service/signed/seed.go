package signed

import (
	"crypto/ed25519"
	"crypto/rand"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// A Seed is a signing key in the form in which it is stored.
type Seed []byte

// NewSeed returns the seed of a new key.
func NewSeed() Seed {
	seed := make(Seed, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

// Key returns the signing key.
func (s Seed) Key() (ed25519.PrivateKey, error) {
	if len(s) != ed25519.SeedSize {
		return nil, fault.BadKey.Errorf("a stored signing key has the wrong size").Next("Restore it from a backup")
	}
	return ed25519.NewKeyFromSeed(s), nil
}

// Signer returns what [Kind.Open] reports for the documents that key signs.
func Signer(key ed25519.PrivateKey) string { return Fingerprint(key.Public().(ed25519.PublicKey)) }

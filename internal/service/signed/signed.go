// Package signed writes and reads one-line documents signed with Ed25519:
//
//	hostlink-KIND.VERSION.KEY.JSON.SIGNATURE
//
// The last three parts are in URL-safe base64. The signature covers all that
// comes before it, so a document of one kind never passes for another.
package signed

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/strictjson"
)

// ErrInvalid is the failure of a text that is not a whole, signed document.
const ErrInvalid fault.Code = "bad_signature"

const version = 1

// A Kind names the documents that hold a T.
type Kind[T any] string

// Sign returns content as a document signed with key.
func (k Kind[T]) Sign(key ed25519.PrivateKey, content T) (string, error) {
	if len(key) != ed25519.PrivateKeySize {
		return "", ErrInvalid.Errorf("the signing key is not an Ed25519 key")
	}
	payload, err := json.Marshal(content)
	if err != nil {
		return "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	body := strings.Join([]string{k.label(), strconv.Itoa(version), encode(key.Public().(ed25519.PublicKey)),
		encode(payload)}, ".")
	return body + "." + encode(ed25519.Sign(key, []byte(body))), nil
}

// Open returns a document's content and the [Fingerprint] of the key that signed
// it. Anyone can sign: the content is worth nothing until the caller has
// recognized that fingerprint.
func (k Kind[T]) Open(document string) (content T, signer string, err error) {
	var none T
	invalid := ErrInvalid.Errorf("this is not a whole, signed %s", string(k)).Next("Send it exactly as it was issued")
	parts := strings.SplitN(strings.TrimSpace(document), ".", 5)
	if len(parts) < 2 || parts[0] != k.label() {
		return none, "", invalid
	}
	written, _ := strconv.Atoi(parts[1]) // what is no number is refused below
	if err := fault.CheckVersion("this "+string(k), written, version); err != nil {
		return none, "", err
	}
	if len(parts) != 5 || parts[1] != strconv.Itoa(version) {
		return none, "", invalid
	}
	decode := base64.RawURLEncoding.Strict().DecodeString
	key, keyErr := decode(parts[2])
	payload, payloadErr := decode(parts[3])
	signature, signatureErr := decode(parts[4])
	if errors.Join(keyErr, payloadErr, signatureErr) != nil || len(key) != ed25519.PublicKeySize ||
		!ed25519.Verify(key, []byte(strings.Join(parts[:4], ".")), signature) {
		return none, "", invalid
	}
	if strictjson.Unmarshal(payload, &content) != nil {
		return none, "", invalid
	}
	return content, Fingerprint(key), nil
}

func (k Kind[T]) label() string { return "hostlink-" + string(k) }

// Fingerprint returns "SHA256:" and the key's hash in base64.
func Fingerprint(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

// IsFingerprint reports whether text has the form of a [Fingerprint], which is
// also that of an SSH host key's.
func IsFingerprint(text string) bool {
	encoded, ok := strings.CutPrefix(text, "SHA256:")
	sum, err := base64.RawStdEncoding.DecodeString(encoded)
	return ok && err == nil && len(sum) == sha256.Size && base64.RawStdEncoding.EncodeToString(sum) == encoded
}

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

package grant

import (
	"crypto/ed25519"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
)

// Why a grant, or a change to a gate, is refused.
const (
	ErrBadArguments            = fault.BadArguments
	ErrBadSignature            = signed.ErrInvalid
	ErrNewerFormat             = fault.NewerFormat
	ErrUnsupported             = fault.Unsupported     // the server lacks the operation's program
	ErrRemediation  fault.Code = "remediation_refused" // the operation would change the server
	// it is for another gate, or asks for more than the authority allows
	ErrRefused   fault.Code = "grant_refused"
	ErrExpired   fault.Code = "grant_expired"
	ErrUsed      fault.Code = "grant_used"
	ErrPolicy    fault.Code = "policy_changed"   // the gate has seen a later revision
	ErrAuthority fault.Code = "authority_needed" // root has not applied the authority that the grant names
	ErrControl   fault.Code = "control_failed"   // a check could not be made
)

const (
	// Lifetime is how long a grant is valid from its issue.
	Lifetime = time.Minute
	// MaxSize is the greatest length of a signed grant or authority.
	MaxSize = 8 << 10
	// Command is what a client asks sshd to run. No program has this name, so
	// only a gate that is the account's forced command can answer.
	Command = "hostlink-grant"

	grants      signed.Kind[Grant]     = "grant"
	authorities signed.Kind[Authority] = "authority"
)

// A Route is the one way that a grant may take: from a project, through a
// connector, to a target.
type Route struct {
	Project   string `json:"project"`
	Connector string `json:"connector"`
	Target    string `json:"target"`
}

// Limits bound one run of an operation. The zero value allows nothing.
type Limits struct {
	Seconds int `json:"seconds"` // 1 to 30
	Bytes   int `json:"bytes"`   // of output, 256 to 65536
}

// Check refuses limits outside their ranges.
func (l Limits) Check() error {
	if l.Seconds < 1 || l.Seconds > 30 || l.Bytes < 256 || l.Bytes > 64<<10 {
		return ErrBadArguments.Errorf("the limits are out of range").Next("Give 1 to 30 seconds and 256 to 65536 bytes")
	}
	return nil
}

// A Grant allows one run of one operation. Every field is required, and the
// signature covers them all.
type Grant struct {
	ID         string     `json:"id"` // as [crypto/rand.Text] makes one
	Route      Route      `json:"route"`
	Requester  string     `json:"requester"`
	Catalog    int        `json:"catalog"`   // CatalogVersion
	Policy     uint64     `json:"policy"`    // the policy's revision
	Authority  uint64     `json:"authority"` // the authority's number
	Operation  string     `json:"operation"`
	Parameters Parameters `json:"parameters"`
	Limits     Limits     `json:"limits"`
	Issued     time.Time  `json:"issued"` // it expires one Lifetime later
}

// Sign returns the grant as one line of text for [Gate.Run].
func (g Grant) Sign(key ed25519.PrivateKey) (string, error) { return grants.Sign(key, g) }

// An Authority is the most that grants can ask of one gate.
type Authority struct {
	Route      Route    `json:"route"`
	Number     uint64   `json:"number"` // from 1; raising it voids the grants under the old number
	Policy     uint64   `json:"policy"` // the oldest revision that is honoured
	Operations []string `json:"operations"`
	Limits     Limits   `json:"limits"`
}

// Sign returns the authority as one line of text for [Gate.Apply].
func (a Authority) Sign(key ed25519.PrivateKey) (string, error) { return authorities.Sign(key, a) }

// Fingerprint returns the name by which [Gate.Bootstrap] knows a signing key.
func Fingerprint(key ed25519.PublicKey) string { return signed.Fingerprint(key) }

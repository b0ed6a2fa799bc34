package grant

import (
	"context"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// clockSkew is how far the signer's clock may run ahead of the gate's.
const clockSkew = 30 * time.Second

// grantID is what [crypto/rand.Text] makes, and is fit for a file's name.
var grantID = regexp.MustCompile(`^[A-Z2-7]{26,64}$`)

// A Gate obeys grants. Any number of them, in any number of processes, may share
// the same files.
type Gate struct {
	// TrustFile holds the bootstrap or the authority. Without it all is refused.
	TrustFile string
	// Owner is the user who, besides root, may own TrustFile and the folders
	// above it. Zero leaves root alone.
	Owner int
	// UsedDir is where used grants are noted. It must exist and outlast a
	// restart, and only the gate's account should be able to write it.
	UsedDir string
	// Path lists the folders of the catalog's programs. Nil means /usr/bin, /bin,
	// /usr/sbin and /sbin. The environment is never consulted.
	Path []string
}

// An Answer is what came of a grant that the gate honoured.
type Answer struct {
	Grant      string `json:"grant"`     // its ID
	Authority  uint64 `json:"authority"` // the number that the gate holds; zero under a bootstrap
	Hostname   string `json:"hostname"`  // so that the carrier can keep it from the requester
	Output     []byte `json:"output"`    // both streams; cut only at the end of a line
	ExitStatus int    `json:"exit_status"`
	Truncated  bool   `json:"truncated"`
	TimedOut   bool   `json:"timed_out"`
}

// Run checks a signed grant, uses it up, and runs its operation within its limits.
func (g Gate) Run(ctx context.Context, document string) (Answer, error) {
	if len(document) > MaxSize {
		return Answer{}, ErrRefused.Errorf("the input is longer than any grant").Next("Send one grant")
	}
	trust, err := g.readTrust()
	if err != nil {
		return Answer{}, err
	}
	grant, signer, err := grants.Open(document)
	if err != nil {
		return Answer{}, err
	}
	if err := trust.admits(grant, signer, time.Now()); err != nil {
		return Answer{}, err
	}
	answer := Answer{Grant: grant.ID, Authority: trust.Authority.Number}
	if answer.Hostname, err = os.Hostname(); err != nil {
		return Answer{}, ErrControl.Errorf("the host's name is unknown: %w", err)
	}
	if grant.Operation == Verify {
		return answer, g.use(grant, signer)
	}
	program, err := trust.Authority.program(grant)
	if err != nil {
		return Answer{}, err
	}
	if err := g.use(grant, signer); err != nil {
		return Answer{}, err
	}
	return g.execute(ctx, program, grant.Limits, answer)
}

// admits makes the checks that every grant must pass.
func (t trust) admits(grant Grant, signer string, now time.Time) error {
	const again = "Ask for a new grant"
	switch {
	case signer != t.Signer:
		return ErrBadSignature.Errorf("the grant is signed by a key that this gate does not trust").
			Next("Check the gate's set-up")
	case t.lapsed(now):
		return errLapsed()
	case grant.Route != t.Authority.Route:
		return ErrRefused.Errorf("the grant is for another project, connector or target").
			Next("Check the gate's set-up")
	case !grantID.MatchString(grant.ID) || grant.Requester == "":
		return ErrRefused.Errorf("the grant lacks an ID or a requester").Next(again)
	case grant.Catalog != CatalogVersion:
		return ErrRefused.Errorf("the grant is for catalog %d, and this gate has catalog %d", grant.Catalog,
			CatalogVersion).
			Next("Use one release of hostlink on both sides")
	case now.Before(grant.Issued.Add(-clockSkew)) || !now.Before(grant.Issued.Add(Lifetime)):
		return ErrExpired.Errorf("the grant is not valid at this time").
			Next("%s, and check both clocks if this repeats", again)
	case grant.Authority < t.Authority.Number:
		return ErrRefused.Errorf("the grant's authority was revoked").Next(again)
	case grant.Policy < t.Authority.Policy:
		return errOldPolicy()
	}
	return nil
}

// program returns what to start for grant, if the authority covers it.
func (a Authority) program(grant Grant) (program, error) {
	operation, err := Lookup(grant.Operation)
	if err != nil {
		return program{}, err
	}
	if err := operation.Check(grant.Parameters); err != nil {
		return program{}, err
	}
	if err := grant.Limits.Check(); err != nil {
		return program{}, err
	}
	if a.Number == 0 || grant.Authority != a.Number || !slices.Contains(a.Operations, grant.Operation) ||
		grant.Limits.Seconds > a.Limits.Seconds || grant.Limits.Bytes > a.Limits.Bytes {
		return program{}, ErrAuthority.Errorf("the gate's authority does not cover this grant").
			Next("Have root apply the current authority")
	}
	return operation.program(grant.Parameters), nil
}

func errOldPolicy() *fault.Error {
	return ErrPolicy.Errorf("the grant was made under an earlier policy").Next("Ask for a new grant")
}

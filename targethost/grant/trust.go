package grant

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
)

const (
	trustVersion      = 1
	bootstrapLifetime = time.Hour
)

// trust is the content of a gate's TrustFile. In a bootstrap, the authority has
// a route and nothing else.
type trust struct {
	Version   int       `json:"version"`
	Signer    string    `json:"signer"` // the signing key's fingerprint
	Authority Authority `json:"authority"`
	Expires   time.Time `json:"expires,omitzero"` // of a bootstrap
}

func (t trust) lapsed(now time.Time) bool { return t.Authority.Number == 0 && !now.Before(t.Expires) }

func errLapsed() *fault.Error {
	return ErrAuthority.Errorf("the gate's bootstrap has expired").Next("Have root set the gate up again")
}

// Bootstrap makes the gate trust, for an hour and for [Verify] grants alone, the
// signing key with that fingerprint. A full authority for the same key and route
// is kept as it is; one for another is not overwritten.
func (g Gate) Bootstrap(route Route, fingerprint string) error {
	if route.Project == "" || route.Connector == "" || route.Target == "" || !signed.IsFingerprint(fingerprint) {
		return ErrBadArguments.Errorf("a bootstrap needs a project, a connector, a target and a fingerprint").
			Next("Give all four, the fingerprint as SHA256: and 43 characters")
	}
	old, err := g.readTrust()
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case old.Authority.Number == 0:
		return g.writeTrust(trust{Signer: fingerprint, Authority: Authority{Route: route},
			Expires: time.Now().Add(bootstrapLifetime)})
	case old.Signer != fingerprint || old.Authority.Route != route:
		return ErrRefused.Errorf("%s holds the authority of another key or route", g.TrustFile).
			Next("Remove it first if you mean to replace it")
	}
	return nil
}

// Apply installs a signed authority and returns it. It must have the key and
// route of the gate's bootstrap, and be no older than the authority in place.
func (g Gate) Apply(document []byte) (Authority, error) {
	old, err := g.readTrust()
	if err != nil {
		return Authority{}, err
	}
	text, err := localfile.DecodeText(document)
	if err != nil {
		return Authority{}, err
	}
	authority, signer, err := authorities.Open(string(text))
	const fetch = "Fetch this target's current authority"
	switch {
	case err != nil:
		return Authority{}, err
	case signer != old.Signer:
		return Authority{}, ErrBadSignature.Errorf("the authority is signed by a key that this gate does not trust").
			Next(fetch)
	case old.lapsed(time.Now()):
		return Authority{}, errLapsed()
	case authority.Route != old.Authority.Route:
		return Authority{}, ErrRefused.Errorf("the authority is for another project, connector or target").Next(fetch)
	case authority.Number < max(old.Authority.Number, 1) || authority.Policy < old.Authority.Policy:
		return Authority{}, ErrRefused.Errorf("the authority is older than the one in place").Next(fetch)
	}
	return authority, g.writeTrust(trust{Signer: signer, Authority: authority})
}

func (g Gate) readTrust() (trust, error) {
	var t trust
	if err := g.checkOwner(g.TrustFile); err != nil {
		return t, err
	}
	data, err := localfile.ReadText(g.TrustFile, MaxSize)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err := fault.CheckVersion(g.TrustFile, t.Version, trustVersion); err != nil {
		return trust{}, err
	}
	if err == nil && t.Version < 1 {
		return trust{}, ErrControl.Errorf("%s is not a gate's authority", g.TrustFile).
			Next("Name another file, or have root remove it")
	}
	if err != nil {
		return trust{}, ErrControl.Errorf("cannot read %s: %w", g.TrustFile, err).
			Next("Have root remove it and set the gate up again")
	}
	return t, nil
}

func (g Gate) writeTrust(t trust) error {
	t.Version = trustVersion
	data, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return err
	}
	if err := g.checkOwner(filepath.Dir(g.TrustFile)); err != nil {
		return err
	}
	// The gate's account reads it, and it holds no secret.
	if err := localfile.ReplacePublic(g.TrustFile, append(data, '\n')); err != nil {
		return ErrControl.Errorf("cannot write the gate's authority: %w", err).
			Next("Run this as root, and check the free space")
	}
	return nil
}

// checkOwner refuses a path that anyone but root and g.Owner could change or
// make lead elsewhere.
func (g Gate) checkOwner(path string) error {
	if !filepath.IsAbs(path) {
		return ErrControl.Errorf("%q is not an absolute path", path).Next("Give the whole path")
	}
	for path = filepath.Clean(path); ; path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if err != nil {
			return ErrControl.Errorf("the gate is not set up: %w", err).Next("Have root set it up")
		}
		// In a sticky folder, such as /tmp, others cannot replace what they do not own.
		shared := info.Mode().Perm()&0o022 != 0 && info.Mode()&(fs.ModeDir|fs.ModeSticky) != fs.ModeDir|fs.ModeSticky
		if info.Mode()&fs.ModeSymlink != 0 {
			return ErrControl.Errorf("%s is a symbolic link", path).Next("Give the path that it leads to")
		}
		if shared || !ownedBy(info, g.Owner) {
			return ErrControl.Errorf("users other than root can change %s", path).
				Next("Make root its owner and its only writer")
		}
		if path == filepath.Dir(path) {
			return nil
		}
	}
}

package knownhosts

import (
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// A verdict is what the lists make of one key. With no record set, the key is
// unknown.
type verdict struct {
	revokedBy      *Record
	contradictedBy *Record // outranks vouchedBy, which is then from the other list
	vouchedBy      *Record
}

// judge takes the user's files and the own list apart, so that neither can
// hide that the other holds a different key.
func (k *knowledge) judge(key ssh.PublicKey) verdict {
	v := verdict{revokedBy: find(slices.Concat(k.records, k.bareHost), func(r Record) bool { return r.revokes(key) })}
	for _, source := range []Source{UserFile, OwnList} {
		voucher := find(k.records, func(r Record) bool { return r.Source == source && r.vouches(key, k.server.host) })
		if voucher != nil {
			if v.vouchedBy == nil {
				v.vouchedBy = voucher
			}
			continue
		}
		for i, r := range k.records {
			// An old key of the same type is the one to show beside the new.
			if r.Source == source && r.Marker == HostKey &&
				(v.contradictedBy == nil || r.Type == sshkey.Bare(key).Type()) {
				v.contradictedBy = &k.records[i]
			}
		}
	}
	// As in ssh, a line without the port may vouch for a key, but does not
	// contradict one: another port is often another machine.
	if v.vouchedBy == nil {
		voucher := find(k.bareHost, func(r Record) bool { return r.vouches(key, k.server.host) })
		if voucher != nil && voucher.Marker == Authority && v.contradictedBy != nil && !k.ownListHoldsKey() {
			v.contradictedBy = nil // ssh tries every authority before it looks at plain keys
		}
		v.vouchedBy = voucher
	}
	return v
}

func (k *knowledge) ownListHoldsKey() bool {
	return slices.ContainsFunc(k.records, func(r Record) bool { return r.Source == OwnList && r.Marker == HostKey })
}

// refusal returns the error for a key that is revoked or changed, else nil.
func (v verdict) refusal(s server, key ssh.PublicKey) error {
	if r := v.revokedBy; r != nil {
		return ErrRevoked.Errorf("%s showed the host key %s, which %s:%d revokes", s.name, describe(key), r.File,
			r.Line).
			Next("Do not sign in there until the server has a new key")
	}
	r := v.contradictedBy
	if r == nil {
		return nil
	}
	const warning = "Someone may be posing as the server. If its owner confirms the new fingerprint, "
	err := ErrChanged.Errorf("%s showed the host key %s, but %s:%d holds %s",
		s.name, describe(key), r.File, r.Line, describe(r.Key))
	if r.Source == OwnList {
		return err.Next(warning+"forget the old key").Suggest(hostlink.ForgetHostKey, "")
	}
	return err.Next(warning + "remove the old key from that file")
}

func (r Record) vouches(key ssh.PublicKey, host string) bool {
	return r.Marker == HostKey && sshkey.Same(r.Key, sshkey.Bare(key)) ||
		r.Marker == Authority && certifies(r.Key, key, host)
}

func (r Record) revokes(key ssh.PublicKey) bool {
	if r.Marker != Revoked {
		return false
	}
	cert, isCert := key.(*ssh.Certificate)
	return sshkey.Same(sshkey.Bare(r.Key), sshkey.Bare(key)) ||
		isCert && sshkey.Same(sshkey.Bare(r.Key), cert.SignatureKey)
}

func find(records []Record, wanted func(Record) bool) *Record {
	if i := slices.IndexFunc(records, wanted); i >= 0 {
		return &records[i]
	}
	return nil
}

package knownhosts

import (
	"context"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// A Record is one line of a list.
type Record struct {
	Hosts       string        `json:"hosts"` // names, patterns or a hash, as written
	Marker      Marker        `json:"marker,omitempty"`
	Key         ssh.PublicKey `json:"-"`
	Type        string        `json:"type"`
	Fingerprint string        `json:"fingerprint"`
	Source      Source        `json:"source"` // UserFile or OwnList
	File        string        `json:"file"`
	Line        int           `json:"line"`
}

// Lookup returns the lines that name a server, those of the user's files first.
func (v Verifier) Lookup(ctx context.Context, host string, port uint16) ([]Record, error) {
	server, err := newServer(host, port)
	if err != nil {
		return nil, err
	}
	known, err := v.load(ctx, server)
	if err != nil {
		return nil, err
	}
	return known.records, nil
}

// knowledge is all that the lists say of one server.
type knowledge struct {
	server   server
	records  []Record
	bareHost []Record // lines for its host without its port
}

func (v Verifier) load(ctx context.Context, s server) (*knowledge, error) {
	known := &knowledge{server: s}
	for _, path := range v.UserFiles {
		text, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if err := known.learn(ctx, text, path, UserFile); err != nil {
			return nil, err
		}
	}
	text, err := v.readOwn()
	if err != nil {
		return nil, err
	}
	return known, known.learn(ctx, text, v.OwnFile, OwnList)
}

func (k *knowledge) learn(ctx context.Context, text, path string, source Source) error {
	for l := range lines(text) {
		if err := ctx.Err(); err != nil {
			return fault.From(err)
		}
		named := k.server.namedBy(l.hosts)
		if l.hosts == "" {
			named = namesUnclear
		}
		if named == namesOther {
			continue
		}
		record, ok := l.record(path, source)
		switch {
		case ok && named == namesServer:
			k.records = append(k.records, record)
		case ok && named == namesBareHost:
			k.bareHost = append(k.bareHost, record)
		case l.marker == Revoked:
			return ErrRevoked.Errorf("the @revoked line at %s:%d is broken, and may be meant for the key of %s", path,
				l.number, k.server.name).
				Next("Mend that line or remove it")
		}
	}
	return nil
}

func (l line) record(path string, source Source) (Record, bool) {
	key := parseKey(l.rest)
	if key == nil {
		return Record{}, false
	}
	return Record{
		Hosts: l.hosts, Marker: l.marker,
		Key: key, Type: key.Type(), Fingerprint: ssh.FingerprintSHA256(sshkey.Bare(key)),
		Source: source, File: path, Line: l.number,
	}, true
}

// algorithms puts first what can be verified: certificates if an authority is
// known, then the key types that the most lists record. Otherwise a server
// with several keys would show one that looks changed.
func (k *knowledge) algorithms() []string {
	lists := func(keyType string) (count int) {
		for _, source := range []Source{UserFile, OwnList} {
			if slices.ContainsFunc(k.records, func(r Record) bool {
				return r.Source == source && r.Marker == HostKey && r.Type == keyType
			}) {
				count++
			}
		}
		return count
	}
	types := keyTypes()
	slices.SortStableFunc(types, func(a, b string) int { return lists(b) - lists(a) })

	if slices.ContainsFunc(slices.Concat(k.records, k.bareHost), func(r Record) bool { return r.Marker == Authority }) {
		return slices.Concat(certAlgorithms(types...), plainAlgorithms(types...))
	}
	return allAlgorithms(types...)
}

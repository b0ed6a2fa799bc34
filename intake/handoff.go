package intake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/sweeper"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

const handoffFile = "answers.json"

// An Owner is the account that a link runs as.
type Owner struct{ UID, GID int }

// A Handoff is a folder that carries a run's answers, secrets included, to a
// link that runs as another user or in a container of its own.
type Handoff struct {
	remove func() error
}

type handedAnswer struct {
	ID    string     `json:"id"`
	Typed string     `json:"typed"`
	Link  handedLink `json:"link"`
	Notes []string   `json:"notes,omitempty"`
}

type handedLink struct {
	Address      string         `json:"address"`
	IP           netip.Addr     `json:"ip"`
	Fingerprint  string         `json:"fingerprint"`
	HostKeyAlias string         `json:"host_key_alias,omitempty"`
	Networks     []netip.Prefix `json:"networks,omitempty"`
	PublicOnly   bool           `json:"public_only,omitempty"`
	IPv6         bool           `json:"ipv6,omitempty"`
	Workdir      string         `json:"workdir,omitempty"`
	Lazy         bool           `json:"lazy,omitempty"`
	SignIn       storedSignIn   `json:"sign_in"`
	Jump         *handedLink    `json:"jump,omitempty"`
}

// WriteHandoff resolves each server and has its host key accepted here, on the
// person's side, and then writes the answers for [ReadHandoff]. The folder dir
// must be new or empty, and is best on a file system in memory.
//
// Only owner can read it. Nil means this user; another takes root's rights.
//
// Call [Handoff.Close] when the run ends. Except on Windows, the folder is also
// removed if this process dies first, even by SIGKILL.
func WriteHandoff(ctx context.Context, dir string, answers Answers, owner *Owner) (*Handoff, error) {
	var handed []handedAnswer
	for _, answer := range answers {
		one, err := handOver(ctx, answer)
		if err != nil {
			return nil, err
		}
		handed = append(handed, one)
	}
	data, err := encode(handed)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir) // if it is empty, so that nobody keeps rights to it; else Mkdir says so
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, ErrStorage.Errorf("the handoff's folder cannot be made: %w", err).
			Next("Give a folder that is new or empty, inside one that you can write to")
	}
	remove, err := sweeper.Watch(dir, handoffFile)
	if err != nil {
		return nil, storageFailed(errors.Join(err, os.Remove(dir)))
	}
	if err := writeOwned(dir, data, owner); err != nil {
		return nil, ErrStorage.Errorf("the handoff cannot be written: %w", errors.Join(err, remove())).
			Next("Check the free space; to give it to another user, run as root")
	}
	return &Handoff{remove: sync.OnceValue(remove)}, nil
}

// Close removes what the link has not. It may be called more than once.
func (h *Handoff) Close() error { return storageFailed(h.remove()) }

// writeOwned gives the folder away last, so that its new owner cannot put
// anything in the way of the steps before.
func writeOwned(dir string, data []byte, owner *Owner) error {
	path := filepath.Join(dir, handoffFile)
	if err := os.WriteFile(path, data, 0o600); err != nil || owner == nil {
		return err
	}
	if err := os.Lchown(path, owner.UID, owner.GID); err != nil {
		return err
	}
	return os.Lchown(dir, owner.UID, owner.GID)
}

func handOver(ctx context.Context, answer Answer) (handedAnswer, error) {
	info, err := targethost.Probe(ctx, answer.Link)
	if err != nil {
		return handedAnswer{}, err
	}
	link, err := pack(ctx, &answer.Link, &info)
	if err != nil {
		return handedAnswer{}, err
	}
	// The link knows only a pin, so its receipt could not say where the trust began.
	notes := slices.Clone(answer.Notes)
	for on := &info; on != nil; on = on.Jump {
		notes = append(notes, fmt.Sprintf("The host key of %s was pinned by a handoff; on the person's side its trust was %s.", on.Address, on.HostKey.Source))
	}
	return handedAnswer{answer.ID, answer.Typed, *link, notes}, nil
}

func pack(ctx context.Context, config *targethost.Config, info *targethost.Info) (_ *handedLink, err error) {
	var signIn targethost.SignIn
	if config.SignIn != nil {
		if signIn, err = config.SignIn.Load(ctx); err != nil {
			return nil, err
		}
	}
	if len(signIn.Keys) == 0 && signIn.Password.Value == "" {
		return nil, fault.SignInMissing.Errorf("%s has no key file or password, and an ssh-agent cannot be handed over", info.Address).
			Next("Give it a key file or a password")
	}
	link := &handedLink{
		Address: info.Address.String(), IP: info.IP, Fingerprint: info.HostKey.Fingerprint, HostKeyAlias: config.HostKeyAlias,
		Networks: config.Policy.Networks, PublicOnly: config.Policy.PublicOnly, IPv6: config.Policy.IPv6,
		Workdir: config.Workdir, Lazy: config.Lazy, SignIn: toStored(signIn),
	}
	if config.Jump != nil {
		link.Jump, err = pack(ctx, config.Jump, info.Jump)
	}
	return link, err
}

// ReadHandoff returns the answers in a folder that [WriteHandoff] made, and
// deletes them there. It fails if it cannot. Each link reaches only the address,
// and accepts only the host key, that were checked on the person's side.
func ReadHandoff(dir string) (Answers, error) {
	path := filepath.Join(dir, handoffFile)
	handed, err := load[[]handedAnswer](path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.Errorf("%s holds no handoff", dir).Next("A handoff can be read once; write a new one for each run")
	}
	if kept := os.Remove(path); err == nil && kept != nil {
		err = ErrStorage.Errorf("the handoff cannot be deleted: %w", kept).Next("Let the link write to that folder")
	}
	if err != nil {
		return nil, err
	}
	var answers Answers
	for _, answer := range handed {
		config, err := answer.Link.unpack()
		if err != nil {
			return nil, fault.From(err).About(path)
		}
		answers = append(answers, Answer{ID: answer.ID, Typed: answer.Typed, Link: *config, Notes: answer.Notes})
	}
	return answers, nil
}

func (l *handedLink) unpack() (*targethost.Config, error) {
	address, err := targethost.ParseAddress(l.Address)
	config := &targethost.Config{
		Address: address, IP: l.IP, HostKeys: knownhosts.Verifier{Pin: l.Fingerprint}, HostKeyAlias: l.HostKeyAlias,
		Policy:  netpolicy.Policy{Networks: l.Networks, PublicOnly: l.PublicOnly, IPv6: l.IPv6},
		Workdir: l.Workdir, Lazy: l.Lazy, SignIn: l.SignIn.signIn(sourceHandoff),
	}
	if err == nil && l.Jump != nil {
		config.Jump, err = l.Jump.unpack()
	}
	return config, err
}

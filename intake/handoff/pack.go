package handoff

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

type handedAnswer struct {
	ID    string     `json:"id"`
	Typed string     `json:"typed"`
	Link  handedLink `json:"link"`
	Notes []string   `json:"notes,omitempty"`
	intake.Options
}

type handedLink struct {
	Address      string               `json:"address"`
	IP           netip.Addr           `json:"ip"`
	Fingerprint  string               `json:"fingerprint"`
	HostKeyAlias string               `json:"host_key_alias,omitempty"`
	Networks     []netip.Prefix       `json:"networks,omitempty"`
	PublicOnly   bool                 `json:"public_only,omitempty"`
	IPv6         bool                 `json:"ipv6,omitempty"`
	Workdir      string               `json:"workdir,omitempty"`
	Shell        targethost.ShellKind `json:"shell,omitempty"`
	Lazy         bool                 `json:"lazy,omitempty"`
	SignIn       envelope.SignIn      `json:"sign_in"`
	Jump         *handedLink          `json:"jump,omitempty"`
}

func handOver(ctx context.Context, answer intake.Answer) (handedAnswer, error) {
	info, err := answer.Probe(ctx)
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
		notes = append(notes, fmt.Sprintf("The host key of %s was pinned by a handoff; "+
			"on the person's side its trust was %s.", on.Address, on.HostKey.Source))
	}
	return handedAnswer{answer.ID, answer.Typed, *link, notes, answer.Options}, nil
}

func pack(ctx context.Context, config *targethost.Config, info *targethost.Info) (_ *handedLink, err error) {
	switch {
	case info.Tunnel != "":
		return nil, fault.Unsupported.
			Errorf("%s is reached through %s, which cannot be handed over", info.Address, info.Tunnel).
			Next("Name it by an address that needs no tunnel, or serve the tools from this computer")
	case info.NeedsPerson:
		return nil, fault.Unsupported.
			Errorf("each sign-in to %s takes a person, who cannot be handed over", info.Address).
			Next("Serve the tools from this computer")
	case info.WeakAlgorithms != nil:
		return nil, fault.Unsupported.Errorf("%s needs a weak algorithm, which a handoff does not allow", info.Address).
			Next("Serve the tools from this computer")
	}
	var signIn targethost.SignIn
	if config.SignIn != nil {
		if signIn, err = config.SignIn.Load(ctx); err != nil {
			return nil, err
		}
	}
	if len(signIn.Keys) == 0 && signIn.Password.Reveal() == "" {
		return nil, ErrSignInMissing.Errorf("%s has no key file or password, and an ssh-agent cannot be handed over",
			info.Address).
			Next("Give it a key file or a password")
	}
	link := &handedLink{
		Address: info.Address.String(), IP: info.IP, Fingerprint: info.HostKey.Fingerprint,
		HostKeyAlias: config.HostKeyAlias,
		Networks:     config.Policy.Networks, PublicOnly: config.Policy.PublicOnly, IPv6: config.Policy.IPv6,
		Workdir: config.Workdir, Shell: config.Shell, Lazy: config.Lazy, SignIn: envelope.Pack(signIn),
	}
	if config.Jump != nil {
		link.Jump, err = pack(ctx, config.Jump, info.Jump)
	}
	return link, err
}

func (l *handedLink) unpack() (*targethost.Config, error) {
	address, err := targethost.ParseAddress(l.Address)
	config := &targethost.Config{
		Address: address, IP: l.IP, HostKeys: knownhosts.Verifier{Pin: l.Fingerprint}, HostKeyAlias: l.HostKeyAlias,
		Policy:  netpolicy.Policy{Networks: l.Networks, PublicOnly: l.PublicOnly, IPv6: l.IPv6},
		Workdir: l.Workdir, Shell: l.Shell, Lazy: l.Lazy, SignIn: l.SignIn.Unpack("handoff"),
	}
	if err == nil && l.Jump != nil {
		config.Jump, err = l.Jump.unpack()
	}
	return config, err
}

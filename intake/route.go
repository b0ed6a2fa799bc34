package intake

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshconfig"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// maxJumps ends a ProxyJump that leads back to itself.
const maxJumps = 8

// A hop is one server on the way to a target host, or that host itself.
type hop struct {
	desk   Desk
	host   request // the target host that the route leads to
	typed  string
	isJump bool
	before *hop // its jump host, if any
	setup  sshconfig.Host
	link   targethost.Config // without what config adds

	keyChecked bool   // a connection has shown its host key
	refusal    error  // why it cannot be reached; another try could send a jump host a wrong password again
	accepted   string // the fingerprint of the unknown key that the person accepted

	untried      *request   // what to sign in by, if the keys that were guessed do not get in
	guessRefused error      // how they were refused, once they have been
	trial        *trialLink // the last connection on which a sign-in worked
	triedSudo    bool       // a command has run there
	unsaved      Settings   // what flags must still say of its sign-in, after [Desk.Prepare]
	ownEntry     string     // the keychain's entry, for a schedule that cannot share the account's
}

// route returns the last hop of the way to host.
func (d Desk) route(ctx context.Context, host request) (*hop, error) {
	settings := host.settings
	typed, address, err := settings.address()
	if err != nil {
		return nil, err
	}
	last, err := d.follow(ctx, host, typed, address, nil, 0)
	if err != nil {
		return nil, err
	}
	if err := settings.Shell.Check(); err != nil {
		return nil, err
	}
	last.link.Workdir, last.link.Shell, last.link.Lazy = settings.Workdir, settings.Shell, d.Lazy
	if settings.Fingerprint != "" {
		last.link.HostKeys.Pin, err = knownhosts.ParseFingerprint(settings.Fingerprint)
	}
	return last, err
}

// follow builds the hop for one address. As in ssh, the jump hosts that stand
// before it in a ProxyJump list take the place of its own.
func (d Desk) follow(
	ctx context.Context, host request, typed string, address targethost.Address, jumps []string, depth int,
) (*hop, error) {
	if depth > maxJumps {
		return nil, fault.BadAddress.Errorf("the ProxyJump or ProxyCommand lines for %s go round in a circle, "+
			"or through more than %d hosts", host.id, maxJumps).
			Next("Give the first jump host ProxyJump none in ~/.ssh/config")
	}
	setup, address, err := d.lookUp(ctx, typed, address, host.settings.Fingerprint != "")
	if err != nil {
		return nil, err
	}
	h := &hop{desk: d, host: host, typed: typed, isJump: depth > 0, setup: setup, link: targethost.Config{
		Address: address, HostKeyAlias: setup.KeyAlias, HostKeys: d.hostKeys(setup.KnownHostsFiles), Policy: d.Policy,
		Dial: d.Dial, AllowTunnel: d.AllowTunnel, WeakAlgorithms: setup.WeakAlgorithms,
	}}
	if len(jumps) == 0 {
		if setup.ProxyCommand != "" {
			env := withoutSecrets(os.Environ(), slices.Concat(d.SecretVariables, host.settings.variables()))
			h.link.ProxyCommand = targethost.ProxyCommand{Line: setup.ProxyCommand, Env: env}
		}
		if jumps = setup.Jumps; len(jumps) == 0 {
			return h, nil
		}
	}
	nearest, farther := jumps[len(jumps)-1], jumps[:len(jumps)-1]
	if address, err = targethost.ParseAddress(nearest); err != nil {
		return nil, fault.From(err).About("ProxyJump in your ssh config")
	}
	h.before, err = d.follow(ctx, host, nearest, address, farther, depth+1)
	return h, err
}

// checkRoute refuses, without a look-up or a connection, a route that no link would take.
func (h *hop) checkRoute(ctx context.Context) error {
	config := h.config()
	config.Lazy = true
	link, err := targethost.Connect(ctx, config)
	if err != nil {
		return err
	}
	return link.Close()
}

// lookUp applies the user's set-up to an address, if the desk is to use it.
func (d Desk) lookUp(
	ctx context.Context, typed string, address targethost.Address, pinned bool,
) (sshconfig.Host, targethost.Address, error) {
	if d.UserHome == "" {
		return sshconfig.Host{}, address.WithDefaults(), nil
	}
	if !d.UserSetup {
		knownHosts := filepath.Join(d.UserHome, ".ssh", "known_hosts")
		return sshconfig.Host{KnownHostsFiles: []string{knownHosts}}, address.WithDefaults(), nil
	}
	reader := sshconfig.Reader{Home: d.UserHome, LookupEnv: d.lookupEnv}
	setup, err := reader.Lookup(ctx, address.User, sshconfig.AsTyped(address.Host, typed), address.Port)
	if errors.Is(err, sshconfig.ErrNoSSH) && pinned && address.User != "" {
		// Whatever the config says, this can reach no other account or server.
		setup, err = reader.Defaults(address.User, address.Host, address.Port), nil
	}
	if err != nil {
		return setup, address, err
	}
	configured := targethost.Address{User: setup.User, Host: setup.Name, Port: setup.Port}
	address, err = targethost.ParseAddress(configured.String())
	if err != nil {
		return setup, address, fault.From(err).About("HostName or User in your ssh config")
	}
	return setup, address.WithDefaults(), nil
}

// path returns the hops up to h in the order in which they are dialled.
func (h *hop) path() []*hop {
	var hops []*hop
	for ; h != nil; h = h.before {
		hops = append(hops, h)
	}
	slices.Reverse(hops)
	return hops
}

func (h *hop) answer() Answer {
	answer := Answer{ID: h.host.id, Typed: h.typed, Link: h.config(), Variables: h.host.settings.variables()}
	answer.Files = h.localFiles()
	if h.host.reuse {
		answer.last = h
	}
	if h.triedSudo {
		answer.Notes = []string{`Before the run, the sudo password was checked there with the command "true".`}
	}
	return answer
}

// localFiles lists hostlink's own folder, and the key files that the hops up to h may use.
func (h *hop) localFiles() []string {
	files := []string{h.desk.Home, h.desk.absolute(h.host.settings.IdentityFile)}
	for _, hop := range h.path() {
		files = append(files, hop.setup.IdentityFiles...)
		if signIn, loaded := hop.link.SignIn.(targethost.SignIn); loaded {
			for _, key := range signIn.Keys {
				files = append(files, key.Path)
			}
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// name is how questions and errors call the hop.
func (h *hop) name() string {
	if h.isJump {
		return "the jump host " + h.link.Address.String()
	}
	return h.link.Address.String()
}

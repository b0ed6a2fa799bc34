package targethost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
)

const (
	defaultConnectTimeout = 20 * time.Second
	maxJumps              = 8
)

var errProbed = errors.New("the host key is verified")

// A dialer makes all the connections of one link. The first settles the address
// and the host key, and every later one is held to them.
type dialer struct {
	config  Config
	address Address
	jump    *Link
	signIn  *credentials
	person  *attendant

	mu          sync.Mutex
	to          destination
	trust       knownhosts.Trust
	method      string
	needsPerson bool
	weak        []string
}

func newDialer(ctx context.Context, config Config) (*dialer, error) {
	// A value that was put together by hand meets the same checks as text.
	address, err := ParseAddress(config.Address.WithDefaults().String())
	if err != nil {
		return nil, err
	}
	if strings.Contains(config.Address.Host, "@") {
		return nil, badAddress("has a user in its host")
	}
	if address.User == "" {
		return nil, badAddress("has no user, and this computer's user has no name")
	}
	if err := config.checkRoute(); err != nil {
		return nil, err
	}
	d := &dialer{config: config, address: address, signIn: newCredentials(config.SignIn), person: &attendant{Person: config.Person}}
	if config.Jump == nil {
		return d, nil
	}
	for hop, hops := config.Jump, 1; hop != nil; hop, hops = hop.Jump, hops+1 {
		if hops > maxJumps {
			return nil, fault.BadAddress.Errorf("there are more than %d jump hosts", maxJumps).
				Next("Check them for a loop")
		}
	}
	if config.Via.retain() {
		d.jump = config.Via
		return d, nil
	}
	d.jump, err = newLink(ctx, *config.Jump)
	return d, err
}

// dial makes one connection. Unless it is attended, it troubles no person.
func (d *dialer) dial(ctx context.Context, attended bool) (*handshake.Conn, error) {
	if err := d.resolve(ctx); err != nil {
		return nil, err
	}
	credentials, err := d.signIn.offers(ctx)
	if err != nil {
		return nil, err
	}
	request, err := d.request(ctx)
	if err != nil {
		return nil, err
	}
	if request.Credentials = credentials; attended && d.config.Person != nil {
		request.Credentials.Person = d.person
	}
	conn, err := d.handshake(ctx, request, nil)
	if source := d.signIn.loaded.Load().Source; source != "" && errors.Is(err, fault.SignInFailed) {
		err = fault.From(err).About("sign-in from " + source)
	}
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.method, d.needsPerson = conn.Method, conn.NeedsPerson()
	d.weak = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.weak, conn.Weak))))
	return conn, nil
}

func (d *dialer) probe(ctx context.Context) error {
	if err := d.resolve(ctx); err != nil {
		return err
	}
	request, err := d.request(ctx)
	if err != nil {
		return err
	}
	if _, err := d.handshake(ctx, request, errProbed); !errors.Is(err, errProbed) {
		return err
	}
	return nil
}

// request describes the next connection, and connects to its jump host if need be.
func (d *dialer) request(ctx context.Context) (handshake.Request, error) {
	dial, err := d.transport(ctx)
	return handshake.Request{
		Dial:    dial,
		Address: d.hostPort(),
		Weak:    d.config.WeakAlgorithms,
		User:    d.address.User,
		Limit:   cmp.Or(d.config.ConnectTimeout, defaultConnectTimeout),
	}, err
}

func (d *dialer) info() Info {
	d.mu.Lock()
	defer d.mu.Unlock()
	info := Info{Address: d.address, IP: d.to.ip, Tunnel: d.to.tunnel, HostKey: d.trust, Method: d.method}
	info.NeedsPerson, info.WeakAlgorithms = d.needsPerson, d.weak
	if d.method != "" {
		info.Source = d.signIn.loaded.Load().Source
	}
	if d.jump != nil {
		jump := d.jump.Info()
		info.Jump = &jump
	}
	return info
}

package targethost

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/proxycmd"
	"github.com/hostlink-sdk/hostlink/internal/ssh/tunnel"
)

// A Tunnel is a kind of route whose far end the network policy cannot judge.
type Tunnel string

// The routes that [Config.AllowTunnel] opens.
const (
	TunnelCommand       Tunnel = "a ProxyCommand"
	TunnelJumpName      Tunnel = "a name that only the jump host resolves"
	TunnelJumpLoopback  Tunnel = "the jump host's own loopback"
	TunnelLocalLoopback Tunnel = "a loopback port of this computer"
)

// A ProxyCommand is a local program that carries a connection on its standard input
// and output. One runs for each connection, with no terminal, and ends with it.
type ProxyCommand struct {
	// Line is run by a shell as it is, so it must be the person's own. Empty means none.
	Line string
	// Env is its whole environment, as NAME=VALUE. Nil means none, and never this
	// program's own, which may hold secrets.
	Env []string
}

// A destination is where a link's connections go.
type destination struct {
	ip     netip.Addr // zero if the far end is given the name
	tunnel Tunnel
}

func (c Config) narrowed() bool { return len(c.Policy.Networks) > 0 || c.Policy.PublicOnly }

func (c Config) checkRoute() error {
	switch {
	case c.AllowTunnel && c.narrowed():
		return ErrBadArguments.
			Errorf("tunnels cannot be allowed together with a list of networks, which they would get past").
			Next("Leave one of them out")
	case c.ProxyCommand.Line != "" && c.Jump != nil:
		return ErrBadArguments.Errorf("a server has a ProxyCommand or a jump host, not both").
			Next("Leave one of them out")
	case c.ProxyCommand.Line != "":
		return c.allow(TunnelCommand)
	}
	return nil
}

// allow returns nil if the person has vouched for tunnels.
func (c Config) allow(kind Tunnel) error {
	if c.AllowTunnel {
		return nil
	}
	var refusal *fault.Error
	switch host := c.Address.Host; kind {
	case TunnelCommand:
		refusal = ErrUnsupported.
			Errorf("%s is reached through a ProxyCommand, whose connection hostlink cannot check", host).
			Next("Use ProxyJump instead")
	case TunnelJumpName:
		refusal = fault.Unresolved.
			Errorf("this computer cannot resolve %s, and a jump host is given only checked addresses", host).
			Next("Give the server's IP address, as HostName in an ssh config")
	case TunnelJumpLoopback:
		refusal = fault.AddressRefused.Errorf("%s is the jump host's own loopback, which could lead anywhere", host).
			Next("Give another address of the server")
	case TunnelLocalLoopback:
		refusal = fault.AddressRefused.Errorf("%s is this computer, which no run may reach", host).
			Next("Give the name or address of another machine")
	}
	if c.narrowed() {
		return refusal
	}
	return refusal.Suggest(hostlink.SetTunnel, "") // the words are left to a program that has the setting
}

// resolve looks the name up the first time, and has the policy judge the address
// every time: this computer's own addresses can change.
func (d *dialer) resolve(ctx context.Context) error {
	known := d.info()
	if known.Tunnel != "" {
		return nil
	}
	ip, err := cmp.Or(known.IP, d.config.IP), error(nil)
	if !ip.IsValid() {
		ip, err = d.config.Policy.Locate(ctx, d.address.Host)
	}
	to, err := d.judge(ip, err)
	if err == nil && to.tunnel != "" {
		err = d.config.allow(to.tunnel)
	}
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.to = to
	return nil
}

// judge takes the outcome of the look-up. Whatever address can be seen is checked, on any route.
func (d *dialer) judge(ip netip.Addr, lookUp error) (destination, error) {
	policy, byCommand := d.config.Policy, d.config.ProxyCommand.Line != ""
	unresolved, loopback := errors.Is(lookUp, fault.Unresolved), ip.IsLoopback() && ip.Zone() == ""
	switch {
	case byCommand && (unresolved || loopback):
		return destination{tunnel: TunnelCommand}, nil
	case d.jump != nil && unresolved:
		return destination{tunnel: TunnelJumpName}, nil
	case lookUp != nil:
		return destination{}, lookUp
	case byCommand:
		policy.IPv6 = true // which is the command's affair
		return destination{tunnel: TunnelCommand}, policy.Check(ip)
	case loopback && d.jump != nil:
		return destination{ip.Unmap(), TunnelJumpLoopback}, nil
	case loopback:
		return destination{ip.Unmap(), TunnelLocalLoopback}, nil
	}
	return destination{ip: ip.Unmap()}, policy.Check(ip)
}

// hostPort returns what is dialled.
func (d *dialer) hostPort() string {
	host := d.address.Host
	if ip := d.info().IP; ip.IsValid() {
		host = ip.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(d.address.Port)))
}

// transport returns how to reach the server's port.
func (d *dialer) transport(ctx context.Context) (func(context.Context, string, string) (net.Conn, error), error) {
	switch command := d.config.ProxyCommand; {
	case command.Line != "":
		return func(context.Context, string, string) (net.Conn, error) {
			return proxycmd.Start(command.Line, command.Env, d.person.overhear)
		}, nil
	case d.jump != nil:
		jump := d.jump.dialer.address.String()
		main, err := d.jump.pool.Main(ctx)
		if err != nil {
			return nil, fault.AtJumpHost(jump, err)
		}
		// Unlike a bare channel, this connection can be closed without the jump host's help.
		return func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := tunnel.Dial(ctx, main, network, address)
			if err != nil {
				return nil, fault.AtJumpHost(jump, err)
			}
			return conn, nil
		}, nil
	case d.config.Dial != nil:
		return d.config.Dial, nil
	}
	return new(net.Dialer).DialContext, nil
}

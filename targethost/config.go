package targethost

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// Config says which server a link reaches, and how.
type Config struct {
	Address Address

	// IP is the address of a server whose name was resolved elsewhere. Policy
	// still judges it. Zero means that the name is resolved here, once.
	IP netip.Addr

	// Policy narrows the addresses that may be reached. The zero value refuses
	// this computer, link-local addresses and cloud metadata.
	Policy netpolicy.Policy

	// AllowTunnel is the person's word for a route that Policy cannot judge: see [Tunnel].
	// An address that can be seen is still checked, and a host key of this computer's
	// own is refused. It cannot be combined with a Policy that narrows.
	AllowTunnel bool

	// HostKeys decides on the server's key. The zero value trusts none.
	HostKeys knownhosts.Verifier

	// HostKeyAlias, if set, is looked up in place of the host and the port.
	HostKeyAlias string

	// SignIn gives the secrets; a [SignIn] will do. Nil means that there are none.
	SignIn SignInSource

	// Person answers what the server asks beyond the password, such as a one-time
	// code, and sees its banner. Nil means that there is nobody.
	Person Person

	// WeakAlgorithms are offered after all the sound ones. Names that are not among
	// [ssh.InsecureAlgorithms] change nothing.
	WeakAlgorithms ssh.Algorithms

	// Jump, if set, is the host through which this one is reached. It is given
	// this server's checked address, and its name only under AllowTunnel.
	Jump *Config

	// Via is a link to Jump that is open already, to use in place of signing in there
	// again. It then lasts until both are closed. Nil or a closed link changes nothing.
	Via *Link

	// ProxyCommand, if set, takes the place of Jump and Dial. It needs AllowTunnel.
	ProxyCommand ProxyCommand

	// Workdir is where commands and relative paths start. Empty means where
	// ssh would: the account's home, unless a start-up file leaves it. ~ names the home.
	Workdir string

	// Shell says what the account offers. Empty means [ShellPOSIX].
	Shell ShellKind

	// Lazy puts off loading the sign-in and connecting until the first use.
	Lazy bool

	// ConnectTimeout limits connecting and signing in, not counting a person's
	// time at a prompt. Zero means 20 seconds.
	ConnectTimeout time.Duration

	// Dial opens a TCP connection to the checked address. Nil means a
	// [net.Dialer]. A server behind a jump host does not use it.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// Observe, if set, hears what happens to the link. It may be called from
	// several goroutines at once, may call [Link.Info], and must not block.
	Observe func(linkevent.Event)
}

// Format prints the address and nothing of the sign-in, whatever type holds it.
func (c Config) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "config for %s", c.Address) }

// Info says which server a link reached, and how. It holds no secret.
type Info struct {
	Address Address
	IP      netip.Addr // zero if a jump host or a ProxyCommand was given the name
	Tunnel  Tunnel     // empty if the policy judged the address
	HostKey knownhosts.Trust
	Method  string // key, certificate, ssh-agent, password, keyboard-interactive or none; several are joined by +
	Source  string // the sign-in's Source
	Jump    *Info

	// NeedsPerson says that the sign-in took a person: an answer, a touch of a security
	// key, or a banner with no credentials. Such a link keeps to one connection.
	NeedsPerson bool
	// WeakAlgorithms lists those that any of the link's connections has used.
	WeakAlgorithms []string
}

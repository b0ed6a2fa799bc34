package hosttest

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// Config returns all that [targethost.Connect] needs: the address, the
// server's resolver and dialer, its first host key as a pin, and its sign-in.
func (s *Server) Config() targethost.Config {
	return targethost.Config{
		Address:  targethost.Address{User: account, Host: s.opts.Name, Port: s.Addr().Port()},
		Policy:   netpolicy.Policy{Resolver: s},
		HostKeys: knownhosts.Verifier{Pin: ssh.FingerprintSHA256(s.HostKeys()[0])},
		SignIn:   s.SignIn(),
		Dial:     s.DialContext,
	}
}

// SignIn returns the server's key and password. Either is enough.
func (s *Server) SignIn() targethost.SignIn {
	return targethost.SignIn{
		Keys:     []targethost.Key{{PEM: s.secrets.privateKey}},
		Password: s.password(),
		Source:   "hosttest",
	}
}

// Addr returns the server's made-up private address. Only [Server.DialContext]
// leads there.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// listen also picks the address: by the port, which no other server has, or by lot.
func (s *Server) listen() (err error) {
	ip := [4]byte{10, 128 + rand.N[byte](126), byte(rand.Uint32()), 1 + rand.N[byte](254)}
	if s.opts.InMemory {
		s.listener = newPipeListener()
	} else if s.listener, err = net.Listen("tcp4", "127.0.0.1:0"); err == nil {
		port := s.listener.Addr().(*net.TCPAddr).Port
		ip = [4]byte{10, 254, byte(port >> 8), byte(port)}
	}
	s.addr = netip.AddrPortFrom(netip.AddrFrom4(ip), 22)
	return err
}

// LookupNetIP resolves the server's name, and finds no other.
func (s *Server) LookupNetIP(_ context.Context, network, host string) ([]netip.Addr, error) {
	if network == "ip6" || !strings.EqualFold(strings.TrimSuffix(host, "."), s.opts.Name) {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return []netip.Addr{s.Addr().Addr()}, nil
}

// DialContext connects to the server if address is [Server.Addr].
// It refuses every other address without sending a packet.
func (s *Server) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if address != s.Addr().String() {
		return nil, &net.OpError{
			Op: "dial", Net: network, Err: &net.AddrError{Err: "not the embedded server", Addr: address},
		}
	}
	if pipes, ok := s.listener.(*pipeListener); ok {
		return pipes.dial()
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, network, s.listener.Addr().String())
}

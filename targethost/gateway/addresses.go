package gateway

import (
	"cmp"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// addresses are those at which a gateway is being served.
type addresses struct {
	mu        sync.Mutex
	listeners []*Listener
}

func (a *addresses) add(listeners []*Listener) (remove func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listeners = append(a.listeners, listeners...)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.listeners = slices.DeleteFunc(a.listeners, func(l *Listener) bool { return slices.Contains(listeners, l) })
	}
}

// publicAddresses returns what to tell a client. The socket in the gateway's
// folder comes last, since no other user can open it.
func (g *Gateway) publicAddresses() []string {
	g.addresses.mu.Lock()
	defer g.addresses.mu.Unlock()
	var shared, private []string
	for _, l := range g.addresses.listeners {
		if l.public == "unix:"+filepath.Join(g.config.Dir, api.SocketFile) {
			private = append(private, l.public)
		} else {
			shared = append(shared, l.public)
		}
	}
	return append(shared, private...)
}

// certifies reports whether the certificate of a listener is good for a host's name.
func (a *addresses) certifies(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.listeners, func(l *Listener) bool {
		return l.tls != nil && slices.ContainsFunc(l.tls.Certificates, func(c tls.Certificate) bool {
			return c.Leaf != nil && c.Leaf.VerifyHostname(name) == nil
		})
	})
}

// certifiedHost returns the host and port by which a client can verify a TLS listener.
func certifiedHost(local *net.TCPAddr, config *tls.Config) string {
	var names []string
	if len(config.Certificates) > 0 && config.Certificates[0].Leaf != nil {
		leaf := config.Certificates[0].Leaf
		if leaf.VerifyHostname(local.IP.String()) == nil {
			return local.String()
		}
		names = slices.DeleteFunc(slices.Clone(leaf.DNSNames), func(name string) bool {
			return strings.HasPrefix(name, "*")
		})
		for _, ip := range leaf.IPAddresses {
			names = append(names, ip.String())
		}
	}
	if !local.IP.IsUnspecified() {
		names = append(names, local.IP.String())
	}
	own, _ := os.Hostname()
	return net.JoinHostPort(cmp.Or(append(names, own, "localhost")...), strconv.Itoa(local.Port))
}

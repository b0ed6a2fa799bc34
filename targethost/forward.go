package targethost

import (
	"context"
	"net"
	"strconv"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/tunnel"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// maxDestinations bounds the [linkevent.Forward] events of a link that serves as a proxy.
const maxDestinations = 256

// DialContext has the server connect to address, and fits [net/http.Transport].
// The network is "tcp" or "unix". The server resolves the name, and the link's
// policy does not apply: "localhost" is the server. An attempt is given up after
// 30 seconds.
//
// The connection has deadlines and a method CloseWrite() error. If the link is
// lost, it fails with [ErrLinkLost], not [io.EOF]. The first connection to each
// address is a [linkevent.Forward] event.
func (l *Link) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if err := checkEndpoint(network, address); err != nil {
		return nil, err
	}
	main, err := l.pool.Main(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := tunnel.Dial(ctx, main, network, address)
	if err != nil {
		return nil, err
	}
	if detail, isNew := l.destinations.add("to " + network + " " + address); isNew {
		l.observe(linkevent.Forward, detail)
	}
	return conn, nil
}

func checkEndpoint(network, address string) error {
	switch network {
	case "unix":
		if address != "" {
			return nil
		}
	case "tcp", "tcp4", "tcp6":
		_, port, _ := net.SplitHostPort(address) // a failure leaves no port
		if _, err := strconv.ParseUint(port, 10, 16); err == nil {
			return nil
		}
	}
	return fault.BadArguments.Errorf("SSH cannot forward %.20q to or from that address", network).
		Next(`Use "tcp" with host:port, the port as a number, or "unix" with a path`)
}

// destinations is where a link has dialled. Its zero value is empty.
type destinations struct {
	mu   sync.Mutex
	seen map[string]bool
}

// add returns the detail of the event that is due, if one is.
func (d *destinations) add(detail string) (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.seen) >= maxDestinations && !d.seen[detail] {
		detail = "to further addresses"
	}
	if d.seen[detail] {
		return "", false
	}
	if d.seen == nil {
		d.seen = map[string]bool{}
	}
	d.seen[detail] = true
	return detail, true
}

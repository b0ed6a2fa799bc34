//go:build linux

package proof_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/forward"
)

// proxyTo names the variable that makes the test binary a ProxyCommand.
const proxyTo = "HOSTLINK_TEST_PROXY_TO"

// beProxyCommand joins the standard streams to address, until either side ends.
func beProxyCommand(address string) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(0)
}

// relayTo returns a loopback address through which another process reaches what dial does, until end.
func relayTo(ctx context.Context, dial func(context.Context) (net.Conn, error)) (address string, end func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Panic(err) // a runner that is to be killed has no test to fail
	}
	ctx, cancel := context.WithCancel(ctx)
	var joined sync.WaitGroup
	joined.Go(func() { _ = forward.Join(ctx, listener, dial) })
	return listener.Addr().String(), func() {
		cancel()
		joined.Wait()
	}
}

// throughProxyCommand puts a ProxyCommand, which works in dir, before link's own way to the server.
func throughProxyCommand(ctx context.Context, link targethost.Config, dir string) (_ targethost.Config, end func()) {
	self, err := os.Executable()
	if err != nil {
		log.Panic(err)
	}
	ip := link.IP
	if !ip.IsValid() {
		ip, _ = link.Policy.Locate(ctx, link.Address.Host) // or the dial fails
	}
	relay, end := relayTo(ctx, func(ctx context.Context) (net.Conn, error) {
		return link.Dial(ctx, "tcp", netip.AddrPortFrom(ip, link.Address.Port).String())
	})
	link.AllowTunnel, link.ProxyCommand = true, targethost.ProxyCommand{
		Line: "sh -c " + remote.Quote("cd "+remote.Quote(dir)+" && exec "+remote.Quote(self)),
		Env:  []string{proxyTo + "=" + relay, "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"},
	}
	return link, end
}

package hosttest

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"
)

// The payloads of RFC 4254, section 7, and of OpenSSH's PROTOCOL file.
type (
	tcpChannel struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}
	tcpListen struct {
		Host string
		Port uint32
	}
	unixSocket struct {
		Path     string
		Reserved []byte `ssh:"rest"`
	}
)

// forward serves a channel that the client opened to an address or a socket.
func (s *Server) forward(ctx context.Context, request ssh.NewChannel) {
	dial, err := s.route(request)
	if err != nil {
		_ = request.Reject(ssh.Prohibited, err.Error())
		return
	}
	conn, err := dial(ctx)
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer conn.Close()
	if channel, requests, err := request.Accept(); err == nil {
		join(ctx, conn, channel, requests)
	}
}

// route returns the way to a channel's destination, if the server may go there.
func (s *Server) route(request ssh.NewChannel) (func(context.Context) (net.Conn, error), error) {
	if s.opts.NoForwards {
		return nil, errors.New("forwarding is disabled")
	}
	var dialer net.Dialer
	if request.ChannelType() != "direct-tcpip" {
		var to unixSocket
		err := ssh.Unmarshal(request.ExtraData(), &to)
		return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, "unix", to.Path) }, err
	}
	var to tcpChannel
	if err := ssh.Unmarshal(request.ExtraData(), &to); err != nil {
		return nil, err
	}
	if to.Host == "localhost" {
		to.Host = "127.0.0.1"
	}
	address := joinHostPort(to.Host, to.Port)
	for _, next := range s.opts.JumpTo {
		if address == next.Addr().String() || address == joinHostPort(next.opts.Name, uint32(next.Addr().Port())) {
			return func(ctx context.Context) (net.Conn, error) {
				return next.DialContext(ctx, "tcp", next.Addr().String())
			}, nil
		}
	}
	if ip, err := netip.ParseAddr(to.Host); err != nil || !ip.IsLoopback() {
		return nil, errors.New("this server forwards to loopback only")
	}
	return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", address) }, nil
}

func joinHostPort(host string, port uint32) string {
	return net.JoinHostPort(host, strconv.FormatUint(uint64(port), 10))
}

// listenTCP listens on loopback whichever host was asked for, as OpenSSH does
// without GatewayPorts.
func (c *connection) listenTCP(ctx context.Context, payload []byte) (reply []byte, ok bool) {
	var on tcpListen
	if ssh.Unmarshal(payload, &on) != nil {
		return nil, false
	}
	listener, ok := c.listen(ctx, "tcp4", joinHostPort("127.0.0.1", on.Port))
	if !ok {
		return nil, false
	}
	if on.Port == 0 {
		on.Port = uint32(listener.Addr().(*net.TCPAddr).Port)
		reply = ssh.Marshal(struct{ Port uint32 }{on.Port})
	}
	c.offer(ctx, listener, ssh.Marshal(on), "forwarded-tcpip", func(conn net.Conn) []byte {
		origin := conn.RemoteAddr().(*net.TCPAddr)
		return ssh.Marshal(tcpChannel{on.Host, on.Port, origin.IP.String(), uint32(origin.Port)})
	})
	return reply, true
}

func (c *connection) listenUnix(ctx context.Context, payload []byte) bool {
	var on unixSocket
	if ssh.Unmarshal(payload, &on) != nil {
		return false
	}
	listener, ok := c.listen(ctx, "unix", on.Path)
	if !ok {
		return false
	}
	// OpenSSH leaves the socket's file behind, in the way of the next listener.
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	c.offer(ctx, listener, payload, "forwarded-streamlocal@openssh.com", func(net.Conn) []byte {
		return ssh.Marshal(struct{ Path, Reserved string }{Path: on.Path})
	})
	return true
}

func (c *connection) listen(ctx context.Context, network, address string) (net.Listener, bool) {
	c.server.count(&c.server.counts.Forwards)
	if c.server.opts.NoForwards {
		return nil, false
	}
	var config net.ListenConfig
	listener, err := config.Listen(ctx, network, address)
	return listener, err == nil
}

// offer opens a channel to the client for each connection to listener, until a
// request to cancel comes with cancelPayload.
func (c *connection) offer(ctx context.Context, listener net.Listener, cancelPayload []byte, channelType string, describe func(net.Conn) []byte) {
	c.listeners[string(cancelPayload)] = listener
	c.server.work.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c.server.work.Go(func() {
				defer conn.Close()
				if channel, requests, err := c.ssh.OpenChannel(channelType, describe(conn)); err == nil {
					join(ctx, conn, channel, requests)
				}
			})
		}
	})
}

func (c *connection) stopListening(payload []byte) bool {
	listener, ok := c.listeners[string(payload)]
	delete(c.listeners, string(payload))
	return ok && listener.Close() == nil
}

// join copies both ways and passes on each half-close, until both directions
// have ended or the channel has closed and all that it brought is delivered.
func join(ctx context.Context, conn net.Conn, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	delivered := make(chan struct{})
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		defer close(delivered)
		_, _ = io.Copy(conn, channel)
		if half, ok := conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		} else {
			_ = conn.Close()
		}
	})
	work.Go(func() {
		ssh.DiscardRequests(requests) // returns when the channel has closed
		<-delivered
		_ = conn.Close()
	})
	if _, err := io.Copy(channel, conn); err == nil {
		_ = channel.CloseWrite()
		<-delivered
	}
	_ = channel.Close()
}

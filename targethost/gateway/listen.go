package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// ErrListen means that an address cannot be listened on, or not safely.
const ErrListen fault.Code = "cannot_listen"

// ListenOptions shape a [Listener].
type ListenOptions struct {
	// TLS is used on TCP. With nil, only loopback may be listened on.
	TLS *tls.Config
	// Group is the id of a group whose members may connect to a Unix socket.
	// With nil, only this user may.
	Group *int
}

// A Listener is an address on which it is safe to take tokens. Only [Listen]
// makes one.
type Listener struct {
	listener net.Listener
	address  string
	public   string      // the address to give a client
	tls      *tls.Config // nil without TLS
}

// Address returns where it listens, in the form that package api takes.
func (l *Listener) Address() string { return l.address }

// Close stops listening. Serving does that too when it ends.
func (l *Listener) Close() error { return l.listener.Close() }

// Listen listens on "unix:PATH" or "HOST:PORT". It replaces a socket that a dead
// process left behind, and refuses TCP beyond loopback without TLS.
func Listen(address string, options ListenOptions) (*Listener, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		listener, err := listenUnix(path, options.Group)
		if err != nil {
			return nil, ErrListen.Errorf("the socket %s cannot be made: %w", path, err).
				Next("Give a free path of 100 bytes at most, in a folder that you can write to")
		}
		absolute, _ := filepath.Abs(path) // it has just been opened
		return &Listener{listener, address, "unix:" + absolute, nil}, nil
	}
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, ErrListen.Errorf("%s is no address: %w", address, err).Next("Write it as unix:PATH or HOST:PORT")
	}
	if options.TLS == nil && !local.IP.IsLoopback() {
		return nil, ErrListen.Errorf("%s is not on loopback, so it needs TLS", address).
			Next("Give a certificate and its key, or listen on 127.0.0.1")
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, ErrListen.Errorf("%w", err).Next("Choose another address")
	}
	local = listener.Addr().(*net.TCPAddr)
	if options.TLS == nil {
		return &Listener{listener, "http://" + local.String(), "http://" + local.String(), nil}, nil
	}
	return &Listener{
		tls.NewListener(listener, options.TLS), "https://" + local.String(), "https://" + certifiedHost(local, options.TLS),
		options.TLS,
	}, nil
}

func listenUnix(path string, group *int) (net.Listener, error) {
	if path == "" || path[0] == '@' {
		return nil, errors.New("it is not a file, so every user could connect")
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.DialTimeout("unix", path, time.Second); err == nil {
			return nil, errors.Join(errors.New("another process listens there"), conn.Close())
		}
		_ = os.Remove(path) // if that fails, so does listening
	}
	config := net.ListenConfig{Control: ownerOnly}
	listener, err := config.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if group == nil {
		err = os.Chmod(path, 0o600)
	} else if err = os.Lchown(path, -1, *group); err == nil {
		err = os.Chmod(path, 0o660)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

package live

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// maxSocketPath is what macOS allows, the least of all systems.
	maxSocketPath = 103
	// exchangeLimit bounds one message and its answer. A suspended process gives none.
	exchangeLimit = 3 * time.Second
	// staleAfter keeps a socket that is bound, and does not listen yet, from being removed.
	staleAfter = time.Minute
)

// A kind is the first part of a socket's name. The rest is an id.
type kind string

const (
	runSocket      kind = "run-"
	listenerSocket kind = "ear-"
)

// ids returns the ids of the sockets of a kind.
func (r Registry) ids(of kind) (ids []string) {
	entries, _ := os.ReadDir(r.dir) // what cannot be listed cannot be reached either
	for _, entry := range entries {
		if id, found := strings.CutPrefix(entry.Name(), string(of)); found {
			ids = append(ids, id)
		}
	}
	return ids
}

// shortPath calls use with a path to name that fits a socket's address. If the real one
// is too long, that leads through a symbolic link which lasts as long as the call.
func (r Registry) shortPath(name string, use func(path string) error) error {
	if path := filepath.Join(r.dir, name); len(path) <= maxSocketPath {
		return use(path)
	}
	private, err := os.MkdirTemp("/tmp", "hostlink") // $TMPDIR may be just as long
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	if err := os.Symlink(r.dir, filepath.Join(private, "d")); err != nil {
		return err
	}
	return use(filepath.Join(private, "d", name))
}

// A server answers one message on each connection to its socket.
type server struct {
	id    string
	close func()
}

func serve[In, Out any](r Registry, of kind, answer func(In) Out) (*server, error) {
	const idLength = 8
	id := strings.ToLower(rand.Text()[:idLength])
	listener, err := r.listen(string(of) + id)
	if err != nil {
		return nil, ErrFailed.Errorf("no socket can be made in %s: %w", r.dir, err).
			Next("Set HOSTLINK_HOME to a folder of your own with a short path")
	}
	life, end := context.WithCancel(context.Background())
	var work sync.WaitGroup
	work.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			work.Go(func() {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(exchangeLimit))
				// An answer under way is still written, such as that to the order to stop.
				defer context.AfterFunc(life, func() { _ = conn.SetReadDeadline(time.Now()) })()
				var in In
				if json.NewDecoder(conn).Decode(&in) == nil {
					_ = json.NewEncoder(conn).Encode(answer(in)) // the other end has left
				}
			})
		}
	})
	return &server{id: id, close: sync.OnceFunc(func() {
		_ = os.Remove(filepath.Join(r.dir, string(of)+id)) // or else the next to dial it will
		_ = listener.Close()
		end()
		work.Wait()
	})}, nil
}

func (r Registry) listen(name string) (listener *net.UnixListener, err error) {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(r.dir, 0o700); err != nil { // it also fails for another user's folder
		return nil, err
	}
	err = r.shortPath(name, func(path string) error {
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err == nil {
			listener.SetUnlinkOnClose(false) // path may be gone by then
		}
		return err
	})
	return listener, err
}

// exchange sends one message to a socket, and returns the answer. It removes a socket
// whose process was killed.
func exchange[Out, In any](ctx context.Context, r Registry, of kind, id string, in In) (out Out, err error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeLimit)
	defer cancel()
	var conn net.Conn
	err = r.shortPath(string(of)+id, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if err != nil {
		removeIfStale(filepath.Join(r.dir, string(of)+id), err)
		return out, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(in); err != nil {
		return out, err
	}
	err = json.NewDecoder(conn).Decode(&out)
	return out, err
}

func removeIfStale(path string, dialErr error) {
	const refusedOnWindows = syscall.Errno(10061)
	if !errors.Is(dialErr, syscall.ECONNREFUSED) && !errors.Is(dialErr, refusedOnWindows) {
		return
	}
	if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > staleAfter {
		_ = os.Remove(path) // another process may have got there first
	}
}

// exchangeAll sends the message to all the sockets of a kind at once, and returns the
// answers of those that gave one, by id.
func exchangeAll[Out, In any](ctx context.Context, r Registry, of kind, in In) map[string]Out {
	var mu sync.Mutex
	var exchanges sync.WaitGroup
	answers := map[string]Out{}
	for _, id := range r.ids(of) {
		exchanges.Go(func() {
			if out, err := exchange[Out](ctx, r, of, id, in); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[id] = out
			}
		})
	}
	exchanges.Wait()
	return answers
}

package hosttest

import (
	"context"
	"net"
	"sync/atomic"
)

// A wire is a client's TCP connection, with the faults that a network can have.
type wire struct {
	net.Conn
	cancel context.CancelFunc // ends all that serves the connection
	frozen atomic.Bool
}

func (w *wire) Read(p []byte) (int, error) {
	for {
		n, err := w.Conn.Read(p)
		if err != nil {
			w.cancel() // wakes a stalled stage when its client gives up
			return n, err
		}
		if !w.frozen.Load() {
			return n, nil
		}
	}
}

func (w *wire) Write(p []byte) (int, error) {
	if w.frozen.Load() {
		return len(p), nil
	}
	return w.Conn.Write(p)
}

// DropConnections closes every open connection. The server takes new ones.
func (s *Server) DropConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.wires {
		_ = w.Close()
		delete(s.wires, w)
	}
}

// FreezeConnections makes every open connection lose all further data, both
// ways and without a word, as on a dead link. New connections work.
func (s *Server) FreezeConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.wires {
		w.frozen.Store(true)
	}
}

// admit registers w, unless the server has its fill of connections.
func (s *Server) admit(w *wire) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts.Connections++
	if s.opts.MaxConnections > 0 && len(s.wires) >= s.opts.MaxConnections {
		return false
	}
	s.wires[w] = struct{}{}
	return true
}

func (s *Server) forget(w *wire) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.wires, w)
}

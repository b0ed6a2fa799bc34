package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// The limits of a server. No answer as a whole has one, since a call may take a day.
const (
	maxConnections = 4096 // on each listener, so that a flood on one leaves the others alone
	maxHeader      = 16 << 10
	headerTimeout  = 10 * time.Second
	readTimeout    = 2 * time.Minute
	writeTimeout   = time.Minute // for each write
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 2 * time.Second
)

// serve answers on the listeners until ctx ends or one of them fails.
func serve(ctx context.Context, handler http.Handler, log *slog.Logger, listeners []*Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range listeners {
		server := &http.Server{
			Handler:           limitWrites(handler),
			BaseContext:       func(net.Listener) context.Context { return ctx },
			ConnState:         limitConnections(maxConnections),
			ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
			MaxHeaderBytes:    maxHeader,
			ReadHeaderTimeout: headerTimeout,
			ReadTimeout:       readTimeout,
			IdleTimeout:       idleTimeout,
		}
		group.Go(func() error {
			if err := server.Serve(l.listener); !errors.Is(err, http.ErrServerClosed) {
				return ErrListen.Errorf("serving on %s failed: %w", l.address, err).Next("Start again")
			}
			return nil
		})
		group.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
			defer cancel()
			if server.Shutdown(grace) != nil {
				_ = server.Close() // the listener is closed already
			}
			return nil
		})
	}
	return group.Wait()
}

// limitConnections returns a hook that hangs up on connections past limit.
func limitConnections(limit int64) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch {
		case state == http.StateNew && open.Add(1) > limit:
			_ = conn.Close() // the server finds it closed, and reports that state
		case state == http.StateClosed:
			open.Add(-1)
		}
	}
}

// limitWrites drops a client that stops reading its answer.
func limitWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timed := timedWriter{w, http.NewResponseController(w)}
		defer timed.arm() // for what is still in the buffer
		next.ServeHTTP(timed, r)
	})
}

type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

// arm fails only on a closed connection, as the write then does.
func (w timedWriter) arm() { _ = w.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }

// disarm lets a stream be quiet for any time.
func (w timedWriter) disarm() { _ = w.control.SetWriteDeadline(time.Time{}) }

func (w timedWriter) Write(p []byte) (int, error) {
	w.arm()
	defer w.disarm()
	return w.ResponseWriter.Write(p)
}

func (w timedWriter) Flush() {
	w.arm()
	defer w.disarm()
	_ = w.control.Flush() // the request's context ends if it fails
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

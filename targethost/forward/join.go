package forward

import (
	"context"
	"net"

	"github.com/hostlink-sdk/hostlink/internal/ssh/tunnel"
)

// Join carries each connection that listener accepts to a new one from dial,
// passing on a half-close in either direction. If dial fails, that connection
// alone is dropped; a caller that wants to report this does so in dial.
//
// Join runs until ctx ends, when it returns nil, or until the listener fails.
// It closes the listener and every connection before it returns.
func Join(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) error {
	return tunnel.Join(ctx, listener, dial)
}

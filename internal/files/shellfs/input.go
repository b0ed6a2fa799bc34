package shellfs

import (
	"errors"
	"io"
	"sync"
)

// An input lends the runner's writer to the call, so that content reaches the
// channel without passing through a pipe.
type input struct {
	open, closed chan struct{}
	closing      sync.Once

	mu sync.Mutex
	to io.Writer // from open to closed
}

func (in *input) WriteTo(w io.Writer) (int64, error) {
	in.to = w
	close(in.open)
	<-in.closed
	in.mu.Lock()
	defer in.mu.Unlock()
	in.to = nil
	return 0, nil
}

func (in *input) write(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.to == nil {
		return 0, io.ErrClosedPipe
	}
	return in.to.Write(p)
}

// Read makes an input an [io.Reader]; [io.Copy] takes WriteTo instead.
func (in *input) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

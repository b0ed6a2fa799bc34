package filesys

import (
	"context"
	"sync"
)

// Turns lets one caller at a time work on each name. The zero value is ready for use.
type Turns struct{ taken sync.Map }

// Take waits for the turn, which lasts until done is called.
func (t *Turns) Take(ctx context.Context, name string) (done func(), _ error) {
	for mine := make(chan struct{}); ; {
		other, held := t.taken.LoadOrStore(name, mine)
		if !held {
			return func() { t.taken.Delete(name); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

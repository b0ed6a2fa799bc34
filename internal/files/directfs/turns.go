package directfs

import (
	"context"
	"sync"
)

// turns lets one commit at a time work on the files of one name. Two that wrote
// into the same file would mix their contents.
type turns struct{ taken sync.Map }

func (t *turns) take(ctx context.Context, name string) (done func(), _ error) {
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

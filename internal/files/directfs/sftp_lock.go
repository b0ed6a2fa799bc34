package directfs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

// A program may hold a lock for life, and a killed run leaves one over SFTP. So after
// lockLimit the check for changes must do.
const lockLimit, lockRetry = 10 * time.Second, 10 * time.Millisecond

// lock makes a folder beside name, which only one run can, since protocol 3 has no locks. Without
// it, two runs that refill one file would leave a mix of their contents.
func (s *session) lock(ctx context.Context, name string) (unlock func()) {
	if staging.Is(name) { // the lock of the file that it stands in for covers it
		return func() {}
	}
	mark := filesys.Join(parent(name), staging.LockOf(path.Base(name)))
	unlock = func() { s.discard(mark) }
	for deadline, misses := time.Now().Add(lockLimit), 0; time.Now().Before(deadline); {
		err := s.Client.Mkdir(mark)
		if err == nil || s.wire.ended() { // it may have taken effect
			break
		}
		// If it is not there, it has just been released, or the folder takes no new entry.
		if _, missing := s.Lstat(mark); missing == nil {
			misses = 0
		} else if misses++; misses == 3 || errors.Is(err, fs.ErrPermission) {
			return func() {}
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
			return func() {}
		}
	}
	return unlock
}

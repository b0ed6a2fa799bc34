//go:build linux || darwin

package directfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// lock takes the lock that the shell backend's script takes.
func (l local) lock(ctx context.Context, name string) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	for ctx.Err() == nil {
		f, err := l.open(l.toLock(name), os.O_RDONLY)
		if err != nil {
			break
		}
		// The writer before may have made the file, or put another in its place.
		if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil && l.leadsTo(l.toLock(name), f) {
			return func() { release(f) }
		}
		_ = f.Close() // it was only read
		if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
			break // this file system has no locks
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
		}
	}
	return func() {}
}

// release unlocks and closes f. To close a file that has been replaced frees its
// blocks, at up to a millisecond for each MiB, and the caller does not wait for that.
func release(f *os.File) {
	info, err := f.Stat()
	if err == nil && info.Size() >= filesys.LargeFile && unix.Flock(int(f.Fd()), unix.LOCK_UN) == nil {
		go f.Close()
		return
	}
	_ = f.Close() // it was only read
}

// toLock returns name or, for a new file, its folder.
func (l local) toLock(name string) string {
	if _, err := l.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return parent(name)
	}
	return name
}

func (l local) leadsTo(name string, f *os.File) bool {
	opened, err := f.Stat()
	named, missing := l.Stat(name)
	return err == nil && missing == nil && os.SameFile(opened, named)
}

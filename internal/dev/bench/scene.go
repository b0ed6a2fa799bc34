//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const rowLimit = 10 * time.Minute

// A scene holds the files and the processes of one row, and ends them with it.
type scene struct {
	lab
	ctx    context.Context
	local  string // a folder of the client's
	remote string // one that belongs to the account on the server
	names  atomic.Int64

	mu       sync.Mutex
	cleanups []func()
}

// stage runs f in a new scene. A clean-up that aborts fails the row too.
func (l lab) stage(ctx context.Context, f func(*scene)) error {
	ctx, cancel := context.WithTimeout(ctx, rowLimit)
	defer cancel()
	dir := filepath.Join(l.dir, "row")
	defer os.RemoveAll(dir)
	s := &scene{lab: l, ctx: ctx, local: filepath.Join(dir, "local"), remote: filepath.Join(dir, "remote")}
	err := attempt(func() {
		s.folder(dir)
		s.folder(s.local)
		s.folder(s.remote)
		f(s)
	})
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = cmp.Or(err, attempt(cleanup))
	}
	return err
}

func (s *scene) cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

// fresh returns a path in dir that nothing has used.
func (s *scene) fresh(dir string) string {
	return filepath.Join(dir, fmt.Sprint("n", s.names.Add(1)))
}

func (s *scene) binary(name string) string { return filepath.Join(s.dir, name) }

// await tries f until it gets through, for a program that does not say when it is ready.
func (s *scene) await(f func()) {
	deadline := time.Now().Add(30 * time.Second)
	for err := attempt(f); err != nil; err = attempt(f) {
		check(s.ctx.Err())
		expect(time.Now().Before(deadline), "never ready: %w", err)
		time.Sleep(20 * time.Millisecond)
	}
}

package directfs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

const idleLimit = 30 * time.Second

// An SFTP is the backend for a server's SFTP subsystem. Its operations share one
// session, which it opens on demand and closes when idle.
type SFTP struct {
	Backend
	pool *pool.Pool
	turn *semaphore.Weighted // to open a session

	mu        sync.Mutex
	current   *session
	leftovers []string // staged files that a lost link kept us from removing
}

type session struct {
	*sftp.Client
	backend *SFTP
	channel *pool.Channel
	wire    *wire

	users int // guarded by the backend's lock, like idle
	idle  *time.Timer
}

// NewSFTP returns a backend whose sessions end with p.
func NewSFTP(p *pool.Pool, workdir string) *SFTP {
	b := &SFTP{pool: p, turn: semaphore.NewWeighted(1)}
	b.use, b.untrusted, b.replacing = b.withSession, true, new(filesys.Turns)
	b.resolve = func(name string) string {
		if name = filesys.Resolve(workdir, name); name[0] == '~' {
			return "." + name[1:] // a session starts at home
		}
		return name
	}
	return b
}

func (b *SFTP) withSession(ctx context.Context, work func(system) error) error {
	s, err := b.acquire(ctx)
	if err != nil {
		return err
	}
	defer b.release(s)
	// SFTP's calls take no context: only the end of the session ends them.
	defer filesys.AfterGrace(ctx, s.end)()

	err = work(s)
	if staged, ok := errors.AsType[*filesys.StagedError](err); ok {
		staged.Cause = s.why(ctx, staged.Cause)
		return err
	}
	return s.why(ctx, err)
}

// why returns what lies behind a call's failure, if it has one.
func (s *session) why(ctx context.Context, err error) error {
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return ctx.Err()
	case s.wire.refusal() != nil:
		return s.wire.refusal()
	case !s.channel.Ping() || s.wire.ended():
		s.end()
		return errSessionLost()
	}
	return err
}

func errSessionLost() error {
	return fault.LinkLost.Errorf("the SFTP session was lost, so the outcome is unknown").
		Next("Look at the file before trying again")
}

func (b *SFTP) acquire(ctx context.Context) (*session, error) {
	if err := b.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.turn.Release(1)
	b.mu.Lock()
	if s := b.current; s != nil && !s.wire.ended() {
		defer b.mu.Unlock()
		s.users++
		s.idle.Stop()
		return s, nil
	}
	b.mu.Unlock()

	s, err := b.open(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	leftovers := b.leftovers
	b.current, b.leftovers = s, nil
	b.mu.Unlock()
	defer context.AfterFunc(ctx, s.end)()
	for _, name := range leftovers {
		s.discard(name)
	}
	return s, nil
}

func (b *SFTP) release(s *session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.users--; s.users == 0 {
		s.idle.Reset(idleLimit)
	}
}

func (b *SFTP) open(ctx context.Context) (*session, error) {
	channel, stream, err := b.request(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{backend: b, channel: channel, wire: newWire(stream), users: 1}
	defer context.AfterFunc(ctx, s.end)()
	if s.Client, err = sftp.NewClientPipe(s.wire, s.wire, sftp.UseConcurrentWrites(true)); err != nil {
		s.end()
		return nil, s.why(ctx, err)
	}
	s.idle = time.AfterFunc(idleLimit, s.retire)
	s.idle.Stop()
	return s, nil
}

// end makes the session's calls return, whether or not the server answers.
func (s *session) end() {
	s.wire.cut()
	_ = s.channel.Close() // it always succeeds
}

func (s *session) retire() {
	s.backend.mu.Lock()
	defer s.backend.mu.Unlock()
	if s.users == 0 {
		s.end()
	}
}

func (s *session) discard(name string) {
	if err := s.Remove(name); err != nil && (s.wire.ended() || !s.channel.Ping()) {
		s.backend.leave(name)
	}
}

// leave has the next session remove names, in their order.
func (b *SFTP) leave(names ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leftovers = append(b.leftovers, names...)
}

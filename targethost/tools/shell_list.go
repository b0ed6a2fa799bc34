package tools

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

const (
	maxShells      = 8  // open on one host
	maxEndedShells = 32 // kept, so that their last output can still be read
)

// shells is a set's shells. Its zero value has none.
type shells struct {
	mu      sync.Mutex
	list    []*shell
	opening map[string]int // by host
}

// Shells returns the names of the shells that are open, by host.
func (s *Set) Shells() map[string][]string {
	s.shells.mu.Lock()
	defer s.shells.mu.Unlock()
	return s.shells.live()
}

func (l *shells) live() map[string][]string {
	open := map[string][]string{}
	for _, s := range l.list {
		if !s.hasEnded() {
			open[s.host] = append(open[s.host], s.id)
		}
	}
	return open
}

// reserve takes one of the host's places until release is called.
func (l *shells) reserve(host string) (release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if open := l.live()[host]; len(open)+l.opening[host] >= maxShells {
		return nil, ErrTooLarge.Errorf("%d shells are open on this host, which is the limit", maxShells).
			Next("Close one of %v", open)
	}
	if l.opening == nil {
		l.opening = map[string]int{}
	}
	l.opening[host]++
	return func() { l.opening[host]-- }, nil
}

func (l *shells) open(ctx context.Context, c *Call, args openArgs) (*shell, error) {
	release, err := l.reserve(c.host.ID)
	if err != nil {
		return nil, err
	}
	s, err := startShell(ctx, c, args)
	l.mu.Lock()
	defer l.mu.Unlock()
	if release(); err != nil {
		return nil, err
	}
	c.set.jobs.Go(func() { s.watch(c.set.life) })
	if len(l.list) >= maxEndedShells+maxShells*len(l.opening) {
		oldest := slices.IndexFunc(l.list, (*shell).hasEnded)
		l.list = slices.Delete(l.list, oldest, oldest+1)
	}
	l.list = append(l.list, s)
	return s, nil
}

// A shellOpener is a link that has terminals.
type shellOpener interface {
	Shell(ctx context.Context, t targethost.Terminal) (*targethost.Shell, error)
}

func startShell(ctx context.Context, c *Call, args openArgs) (*shell, error) {
	link, err := linkAs[shellOpener](c)
	if err != nil {
		return nil, err
	}
	files, err := newShellFiles(c)
	if err != nil {
		return nil, err
	}
	s := &shell{
		id: fmt.Sprintf("%s-shell-%d", c.host.ID, files.number), host: c.host.ID, own: c.own, files: files,
		view: shellview.New(shellview.Config{
			Columns: shellColumns, Rows: shellRows, ScreenOnly: c.text,
			Transcript: files.transcript, Recording: files.recording,
			Exact: c.given, ForAgent: c.masker, ForTranscript: c.receiptMasker().WithPieces(),
		}),
		turn: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	if args.Command != "" {
		err = s.view.Type(args.Command, nil)
	}
	if err == nil {
		s.terminal, err = link.Shell(ctx, targethost.Terminal{
			Command: args.Command, Sudo: args.Sudo, User: args.User,
			Output: s.view, Columns: shellColumns, Rows: shellRows,
		})
	}
	if err != nil {
		_, _ = s.view.Close(), files.Close() // err says more
		return nil, err
	}
	return s, nil
}

// owner returns the host of a shell, or "".
func (l *shells) owner(id string) string {
	if s := l.lookUp(id); s != nil {
		return s.host
	}
	return ""
}

func (l *shells) lookUp(id string) *shell {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.list, func(s *shell) bool { return s.id == id }); i >= 0 {
		return l.list[i]
	}
	return nil
}

func (l *shells) find(host, id string) (*shell, error) {
	if s := l.lookUp(id); s != nil && s.host == host {
		return s, nil
	}
	return nil, ErrNotFound.Errorf("this host has no shell named %s", id).
		Next("Use the name that host_shell_open gave, or open another")
}

// close ends a shell, waits for its transcript, and forgets it.
func (l *shells) close(s *shell) error {
	err := s.terminal.Close()
	<-s.ended
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = slices.DeleteFunc(l.list, func(other *shell) bool { return other == s })
	return err
}

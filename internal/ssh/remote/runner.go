package remote

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/mask"
)

// Config says what a Runner's commands share.
type Config struct {
	Workdir      string
	IsRoot       bool               // the account needs no sudo
	SudoPassword func() mask.Secret // called only once connected
}

// A Runner starts commands on one server. It is safe for concurrent use.
type Runner struct {
	pool   *pool.Pool
	config Config

	shell         atomic.Int32 // takesInPlace, until it proves not to
	shellWorks    atomic.Bool
	unexplainedAt atomic.Pointer[time.Time]

	sudoTurn                                chan struct{}
	sudoWorks, sudoWrong, sudoNeedsTerminal atomic.Bool

	mu      sync.Mutex
	ctx     context.Context // ends at Stop
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

// NewRunner returns a runner whose commands use the channels of p.
func NewRunner(p *pool.Pool, config Config) *Runner {
	r := &Runner{pool: p, config: config, sudoTurn: make(chan struct{}, 1)}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	return r
}

// Stop ends the commands that are running, and lets no more start.
func (r *Runner) Stop() {
	r.mu.Lock()
	r.cancel(pool.ErrClosed())
	r.mu.Unlock()
	r.running.Wait()
}

// Start returns once the command runs. The end of ctx stops it.
func (r *Runner) Start(ctx context.Context, command Command) (*Process, error) {
	if err := command.Check(); err != nil {
		return nil, err
	}
	command.folders = folders(r.config.Workdir, command.Dir)
	r.mu.Lock()
	if r.ctx.Err() != nil {
		r.mu.Unlock()
		return nil, context.Cause(r.ctx)
	}
	r.running.Add(1)
	r.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(r.ctx, func() { cancel(context.Cause(r.ctx)) })
	finish := func() {
		detach()
		cancel(nil)
		r.running.Done()
	}
	process, err := r.start(ctx, command)
	if err != nil {
		finish()
		return nil, err
	}
	go func() {
		<-process.done
		finish()
	}()
	return process, nil
}

func (r *Runner) start(ctx context.Context, command Command) (*Process, error) {
	if _, err := r.pool.Main(ctx); err != nil {
		return nil, err
	}
	// A forced sftp-server would wait for this input, which waits for the start mark.
	if command.Plain && command.Stdin != nil && !r.shellWorks.Load() {
		if err := r.doNothing(ctx); err != nil {
			return nil, err
		}
	}
	command.Sudo = command.Sudo && !r.config.IsRoot
	if command.Sudo {
		return r.startAsRoot(ctx, command)
	}
	return r.startWrapped(ctx, command, asUser)
}

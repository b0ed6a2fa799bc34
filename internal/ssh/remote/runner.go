package remote

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/mask"
)

// farRoundTrip is where a round trip comes to cost more than starting a few programs.
const farRoundTrip = 2 * time.Millisecond

// Config says what a Runner's commands share.
type Config struct {
	Workdir      string
	Account      string
	Raw          bool               // every line goes as it is
	FilesOnly    bool               // no line goes at all
	SudoPassword func() mask.Secret // called only once connected
}

// A Runner starts commands on one server. It is safe for concurrent use.
type Runner struct {
	pool    *pool.Pool
	config  Config
	waiting waitingShells

	// What the server has shown of itself.
	proven, doubted     atomic.Bool // a wrapper has started; one has not
	openSSH, quickLogin atomic.Bool
	keepsGroups         atomic.Bool // a new sign-in is no way to new groups
	cannotRenew         atomic.Bool // that is because it needs the person, or has failed

	sudoTurn                       chan struct{}
	sudoWorks, sudoWrong, sudoAsks atomic.Bool
	sudoRoute                      atomic.Pointer[sudoRoute] // the last that worked
	timestampIsPrivate             atomic.Pointer[bool]      // nil until sudo's settings are known

	mu      sync.Mutex
	ctx     context.Context // ends at Stop
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

// NewRunner returns a runner whose commands use the channels of p.
func NewRunner(p *pool.Pool, config Config) *Runner {
	r := &Runner{pool: p, config: config, sudoTurn: make(chan struct{}, 1)}
	r.waiting.runner = r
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
	if err := command.takeEarlyInput(); err != nil {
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
	if r.config.FilesOnly {
		return nil, fault.Unsupported.Errorf("this account is for files alone, and runs no commands").
			Next("Use the file tools, or say what the account offers").Suggest(hostlink.SetShell, "")
	}
	if err := r.pool.Connect(ctx); err != nil {
		return nil, err
	}
	switch command.User {
	case r.config.Account:
		command.Sudo, command.User = false, ""
	case "":
		command.Sudo = command.Sudo && r.config.Account != "root"
	default:
		command.Sudo = true
	}
	if r.config.Raw && command.Kind == CallersLine {
		command.Kind = RawLine
	}
	// Once a wrapper has not started, a line that can do without one goes as ssh sends it.
	if r.config.Raw || command.Kind == RawLine || r.inDoubt() && !command.needsShell() {
		return r.startRaw(ctx, command)
	}
	// A forced sftp-server would wait for this input, which waits for the start mark. A
	// script that is too long for the exec line is input too.
	if command.isOwn() && !r.Proven() &&
		(command.hasInput() || len(command.Line) > maxExecScript && !r.pool.OpenSSH()) {
		if err := r.doNothing(ctx); err != nil {
			return nil, err
		}
	}
	if command.Sudo {
		return r.startElevated(ctx, command)
	}
	return r.startAsAccount(ctx, command)
}

func (r *Runner) far() bool { return r.pool.RoundTrip() >= farRoundTrip }

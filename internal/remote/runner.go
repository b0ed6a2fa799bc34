package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/pool"
	"github.com/hostlink-sdk/hostlink/mask"
)

// The longest exec lines. Dropbear drops the connection past 9,000 bytes, and
// Linux takes no argument over 128 KiB.
const (
	maxExecLine        = 8000
	maxExecLineOpenSSH = 64 << 10
)

// How the login shell takes a wrapper, from best to worst.
const (
	takesInPlace = iota
	takesPortable
	takesNone
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// A Command is a line for the server's shell. The package targethost describes
// the fields that it shares with this one.
type Command struct {
	Line, Dir        string
	Env              map[string]string
	Sudo, Supervised bool
	Raw              bool
	Stdin            io.Reader
	Stdout, Stderr   io.Writer

	Plain bool // Line is POSIX sh of ours, which needs no bash and is never sent raw
	Apart bool // on a connection of its own

	folders []string // to enter, in order
	control bool     // it stops or signals another
}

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

	shell atomic.Int32

	sudoTurn                                chan struct{}
	sudoWorks, sudoWrong, sudoNeedsTerminal atomic.Bool

	mu      sync.Mutex
	ctx     context.Context // ends at Stop
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	tasks   sync.WaitGroup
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
	r.cancel(fault.LinkLost.Errorf("the link is closed").Next("Connect again"))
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
	r.tasks.Go(func() {
		<-process.done
		finish()
	})
	return process, nil
}

func (r *Runner) start(ctx context.Context, command Command) (*Process, error) {
	if _, err := r.pool.Client(ctx); err != nil {
		return nil, err
	}
	command.Sudo = command.Sudo && !r.config.IsRoot
	if command.Sudo {
		return r.startAsRoot(ctx, command)
	}
	return r.startWrapped(ctx, command, asUser)
}

// startWrapped tries the command in the best way that the login shell is known
// to take. It tries another only once it is sure that the command has not run.
func (r *Runner) startWrapped(ctx context.Context, command Command, how elevation) (*Process, error) {
	shell := r.shell.Load()
	if command.Raw || shell == takesNone {
		return r.startRaw(ctx, command)
	}
	process, err := r.try(ctx, command, how, shell)
	if !errors.Is(err, errUnstarted) {
		return process, err
	}
	if how != asUser {
		if err := process.sudoRefusal(); err != nil {
			return nil, err
		}
	}
	learned, err := r.probe(ctx)
	if err != nil {
		return nil, err
	}
	if learned <= shell {
		return nil, fault.Failed.Errorf("the account's shell did not show that the command started: %s", lastLines(process.complaint())).
			Next("Check that its start-up files neither exit nor redirect output")
	}
	r.shell.Store(learned)
	return r.startWrapped(ctx, command, how)
}

// probe finds out how the login shell takes a wrapper, with a harmless one.
func (r *Runner) probe(ctx context.Context) (int32, error) {
	for _, shell := range []int32{takesInPlace, takesPortable} {
		_, err := r.try(ctx, Command{Line: ":", Plain: true, control: true}, asUser, shell)
		if !errors.Is(err, errUnstarted) {
			return shell, err
		}
	}
	// No marks came back. That must be for lack of sh, and not because the
	// wrapper ran with its output hidden.
	const witness = 73
	process, err := r.startRaw(ctx, Command{Line: fmt.Sprintf("sh -c 'exit %d'", witness), control: true})
	if err != nil {
		return 0, err
	}
	if status, err := process.Wait(); err != nil || status == witness {
		return takesInPlace, err
	}
	return takesNone, nil
}

// try sends one wrapper. With errUnstarted it also returns the process.
func (r *Runner) try(ctx context.Context, command Command, how elevation, shell int32) (*Process, error) {
	channel, err := r.channel(ctx, command)
	if err != nil {
		return nil, err
	}
	encode, limit := inPlace, maxExecLine
	if shell == takesPortable {
		encode = Portable
	}
	if channel.OpenSSH() {
		limit = maxExecLineOpenSSH
	}
	script := newScript(command, how, len(command.Line) < limit)
	line := encode(script.text())
	if len(line) > limit {
		script = newScript(command, how, false)
		line = encode(script.text())
	}
	if len(line) > limit {
		_ = channel.Close()
		return nil, fault.BadArguments.Errorf("the folder's path is too long for this server").Next("Change to it in the command")
	}
	return r.run(ctx, r.send(channel, command, script, line))
}

// startRaw sends the line as it is.
func (r *Runner) startRaw(ctx context.Context, command Command) (*Process, error) {
	if command.Plain {
		return nil, fault.Unsupported.Errorf("this account has no POSIX shell")
	}
	if command.Sudo || command.Supervised || len(command.Env) > 0 || command.Dir != "" || (len(command.folders) > 0 && !command.Raw) {
		return nil, fault.Unsupported.Errorf("sudo, a folder, an environment and supervision need a POSIX shell, which is not in use here").
			Next("Send the command line alone")
	}
	channel, err := r.channel(ctx, command)
	if err != nil {
		return nil, err
	}
	return r.run(ctx, r.send(channel, command, nil, command.Line))
}

func (r *Runner) channel(ctx context.Context, command Command) (*pool.Channel, error) {
	switch {
	case command.control:
		return r.pool.Urgent(ctx)
	case command.Apart:
		return r.pool.Apart(ctx)
	}
	return r.pool.Session(ctx)
}

// run waits for a command that was sent to start, and then sees it to its end.
func (r *Runner) run(ctx context.Context, p *Process) (*Process, error) {
	if err := p.awaitStart(ctx, startLimit); err != nil {
		if ctx.Err() != nil {
			err = p.stop(ctx, interrupted(ctx))
		}
		close(p.done)
		_ = p.channel.Close()
		if errors.Is(err, errUnstarted) {
			return p, err
		}
		return nil, err
	}
	if p.command.Sudo {
		r.sudoWorks.Store(true)
	}
	if p.takesInput() {
		go p.feed()
	}
	r.tasks.Go(func() {
		p.status, p.err = p.await(ctx)
		close(p.done)
		if p.command.Supervised && p.err == nil {
			<-p.channel.Closed() // its children live for as long as the channel does
		}
		_ = p.channel.Close()
	})
	return p, nil
}

// Check refuses a command that no shell can take.
func (c Command) Check() error {
	if strings.ContainsRune(c.Line+c.Dir, 0) {
		return fault.BadArguments.Errorf("the command or its folder holds a NUL byte, which no shell can take").
			Next("Send binary data as the command's input")
	}
	for name, value := range c.Env {
		if !variableName.MatchString(name) || strings.HasPrefix(name, "_hl") {
			return fault.BadArguments.Errorf("a name in the environment is not that of a variable").
				Next("Use letters, digits and underscores, and start with neither a digit nor _hl")
		}
		if strings.ContainsRune(value, 0) {
			return fault.BadArguments.Errorf("the value of %s holds a NUL byte", name).Next("Send binary data as the command's input")
		}
	}
	return nil
}

// folders lists what a wrapper enters to reach dir.
func folders(workdir, dir string) []string {
	var list []string
	if rooted := strings.HasPrefix(dir, "/") || dir == "~" || strings.HasPrefix(dir, "~/"); workdir != "" && !rooted {
		list = append(list, workdir)
	}
	if dir != "" {
		list = append(list, dir)
	}
	return list
}

func (c Command) folderName() string { return strings.Join(c.folders, "/") }

package hosttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A Fake is a host that runs nothing: it answers commands from a script. Give it
// to a run in runner.Config.Links, or use it as any [targethost.Machine]. It has
// no shells. It is safe for concurrent use.
type Fake struct {
	tb    testing.TB
	files hostfs.Files

	password mask.Secret

	mu      sync.Mutex
	script  []scripted
	history []Ran
}

// A Reply is what a [Fake] does for a command. The zero value exits 0 in silence.
type Reply struct {
	Stdout, Stderr string
	Status         int
	// Err, such as [targethost.ErrLinkLost], fails the command after its output.
	Err error
	// Hang keeps the command running after its output, until it is stopped.
	Hang bool
}

// Ran is a command that a [Fake] was sent.
type Ran struct {
	Line, Dir, User string
	Env             map[string]string
	Sudo            bool
	Stdin           string
}

type scripted struct {
	matches func(line string) bool
	reply   Reply
}

// NewFake returns a fake with an empty script and no files.
func NewFake(tb testing.TB) *Fake {
	tb.Helper()

	return &Fake{
		tb: tb, password: mask.NewSecret("", "fake-"+rand.Text()),
		files: rootedFiles{targethost.Local(tb.TempDir()).Files()},
	}
}

// On adds a reply for each command with exactly this line or, if it ends in "*",
// with that start. Of those that match, the last to be added counts. A command that
// matches none fails the test.
func (f *Fake) On(line string, reply Reply) *Fake {
	start, open := strings.CutSuffix(line, "*")
	f.mu.Lock()
	defer f.mu.Unlock()
	f.script = append(f.script, scripted{
		matches: func(sent string) bool { return sent == line || open && strings.HasPrefix(sent, start) },
		reply:   reply,
	})
	return f
}

// History returns the commands so far, oldest first.
func (f *Fake) History() []Ran {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.history)
}

// Password returns the fake's sign-in, which a run masks.
func (f *Fake) Password() string { return f.password.Reveal() }

// Secrets returns the password, named after id.
func (f *Fake) Secrets(_ context.Context, id string) ([]mask.Secret, error) {
	return targethost.SignIn{Password: f.password}.Secrets(id), nil
}

// HasPOSIXShell reports true.
func (f *Fake) HasPOSIXShell(context.Context) (bool, error) { return true, nil }

// Files returns the fake's files. They lie in a temporary folder that stands for
// "/" and for the home, and sudo changes nothing.
func (f *Fake) Files() hostfs.Files { return f.files }

// Run answers a command from the script.
func (f *Fake) Run(ctx context.Context, command targethost.Command) (int, error) {
	process, err := f.Start(ctx, command)
	if err != nil {
		return -1, err
	}
	return process.Wait()
}

// Start reads all of the command's input, and writes all of its output.
func (f *Fake) Start(ctx context.Context, command targethost.Command) (targethost.Process, error) {
	var stdin strings.Builder
	err := ctx.Err()
	if command.Stdin != nil && err == nil {
		_, err = io.Copy(&stdin, command.Stdin)
	}
	if err != nil {
		return nil, err
	}
	reply, err := f.answer(Ran{
		Line: command.Line, Dir: command.Dir, User: command.User, Env: command.Env, Sudo: command.Sudo,
		Stdin: stdin.String(),
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(emit(command.Stdout, reply.Stdout), emit(command.Stderr, reply.Stderr)); err != nil {
		reply = Reply{Err: err}
	}
	life, stop := context.WithCancelCause(ctx)
	return &fakeProcess{reply, life, stop}, nil
}

func (f *Fake) answer(ran Ran) (Reply, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.history = append(f.history, ran)
	for _, step := range slices.Backward(f.script) {
		if step.matches(ran.Line) {
			return step.reply, nil
		}
	}
	f.tb.Errorf("hosttest: the fake has no reply for %q", ran.Line)
	return Reply{}, fault.Failed.Errorf("the fake has no reply for this command").Next("Add one with On")
}

func emit(to io.Writer, text string) (err error) {
	if to != nil && text != "" {
		_, err = io.WriteString(to, text)
	}
	return err
}

type fakeProcess struct {
	reply Reply
	life  context.Context
	stop  context.CancelCauseFunc
}

var errSignalled = errors.New("signalled")

func (p *fakeProcess) Wait() (int, error) {
	const terminated = 128 + 15
	defer p.stop(nil)
	if p.reply.Hang {
		<-p.life.Done()
		if errors.Is(context.Cause(p.life), errSignalled) {
			return terminated, nil
		}
		return -1, p.life.Err()
	}
	if p.reply.Err != nil {
		return -1, p.reply.Err
	}
	return p.reply.Status, nil
}

// Signal ends a command that hangs as TERM would, whatever the name.
func (p *fakeProcess) Signal(context.Context, string) error {
	p.stop(errSignalled)
	return nil
}

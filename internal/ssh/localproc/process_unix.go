//go:build unix

package localproc

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

const (
	// The line arrives in pieces, as no single argument may be long.
	maxArgument = 64 << 10
	runPieces   = `_hl=;for _hl_p;do _hl=$_hl$_hl_p;done;set --;eval "$_hl"`
	// The watchdog's input ends when this program does.
	watchdog = `( (trap '' HUP INT QUIT TERM USR1 USR2;read -r _hl <&3;kill -KILL 0) >/dev/null 2>&1 & );exec 3<&-;`

	termGrace = time.Second
)

// A Process is a command that has started.
type Process struct {
	cmd     *exec.Cmd
	stop    context.CancelCauseFunc
	ends    []*os.File // the command's ends of its pipes, ours to close once it has them
	inputs  []*os.File // our ends of the pipes that it reads
	outputs []*output

	done   chan struct{}
	status int
	err    error
}

// Start starts command in the folder command.Dir. The end of ctx stops it.
func Start(ctx context.Context, command remote.Command) (*Process, error) {
	if err := command.Check(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(command.Dir + "/."); err != nil {
		return nil, filesys.Explain("enter", command.Dir, err)
	}
	if err := ctx.Err(); err != nil {
		return nil, fault.From(err)
	}
	running, stop := context.WithCancelCause(ctx)
	p := &Process{cmd: shell(command), stop: stop, done: make(chan struct{})}
	err := p.connect(command)
	if err == nil {
		err = StartWithDefaultSignals(p.cmd)
	}
	closeAll(p.ends)
	if err != nil {
		closeAll(p.inputs)
		stop(nil)
		return nil, fault.Failed.Errorf("the command did not start: %w", err).Next("Check that this computer has sh")
	}
	if command.Stdin != nil {
		go p.feed(p.inputs[0], command.Stdin)
	}
	go p.await(ctx, running, command)
	return p, nil
}

func shell(command remote.Command) *exec.Cmd {
	script := runPieces
	if command.Supervised {
		script = watchdog + script
	}
	cmd := exec.Command("sh", "-c", script, "sh")
	if _, err := exec.LookPath("bash"); err == nil {
		cmd = exec.Command("bash", "--norc", "-c", script, "bash")
	}
	for piece := range slices.Chunk([]byte(command.Line), maxArgument) {
		cmd.Args = append(cmd.Args, string(piece))
	}
	cmd.Dir, cmd.SysProcAttr = command.Dir, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = cmd.Environ()
	for name, value := range command.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// connect gives the command pipes of ours. Those of os/exec would wait for its
// background children, or else lose output.
func (p *Process) connect(command remote.Command) (err error) {
	input := func() (r *os.File) {
		var w *os.File
		if err == nil {
			r, w, err = os.Pipe()
			p.ends, p.inputs = append(p.ends, r), append(p.inputs, w)
		}
		return r
	}
	outputTo := func(dst io.Writer) io.Writer {
		if dst == nil || err != nil {
			return nil
		}
		var r, w *os.File
		if r, w, err = os.Pipe(); err == nil {
			p.ends, p.outputs = append(p.ends, w), append(p.outputs, newOutput(r, dst, p.stop))
		}
		return w
	}
	if command.Stdin != nil {
		p.cmd.Stdin = input()
	}
	if command.Supervised {
		p.cmd.ExtraFiles = []*os.File{input()}
	}
	p.cmd.Stdout = outputTo(command.Stdout)
	p.cmd.Stderr = p.cmd.Stdout
	if !command.SharesWriter() {
		p.cmd.Stderr = outputTo(command.Stderr)
	}
	return err
}

func (p *Process) feed(pipe *os.File, input io.Reader) {
	if _, err := remote.Feed(input, func(data []byte) bool {
		_, err := pipe.Write(data)
		return err == nil
	}); err != nil {
		p.stop(err)
		return
	}
	_ = pipe.Close() // await may have closed it
}

func (p *Process) await(ctx, running context.Context, command remote.Command) {
	defer close(p.done)
	defer p.stop(nil)
	exited := make(chan struct{})
	var stopping sync.WaitGroup
	stopping.Go(func() {
		select {
		case <-exited:
			return
		case <-running.Done():
		}
		_ = p.signal(unix.SIGTERM) // it may be gone
		select {
		case <-exited:
		case <-time.After(termGrace):
		}
		_ = p.signal(unix.SIGKILL)
	})
	_ = p.cmd.Wait() // the state below says it all
	stopped := running.Err() != nil
	close(exited)
	stopping.Wait()
	limit, childLeft := time.Now().Add(remote.FlushLimit), false
	for _, output := range p.outputs {
		childLeft = output.finish(limit) || childLeft
	}
	closeAll(p.inputs) // only now, since the watchdog then ends the filters too
	if childLeft && !command.Supervised && command.OnChildLeft != nil {
		command.OnChildLeft()
	}
	state, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case stopped && ctx.Err() != nil:
		p.status, p.err = -1, fault.Cancelled.Errorf("the command was stopped: %w", ctx.Err())
	case running.Err() != nil && ctx.Err() == nil:
		p.status, p.err = -1, context.Cause(running)
	case state.Signaled():
		p.status = 128 + int(state.Signal())
	default:
		p.status = state.ExitStatus()
	}
}

// Wait returns the exit status, which is 128+n after signal n.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.status, p.err
}

// Signal sends the command's process group a signal such as TERM. Once the
// command has ended it does nothing.
func (p *Process) Signal(_ context.Context, name string) error {
	signal := unix.SignalNum("SIG" + name)
	if signal == 0 {
		return fault.BadArguments.Errorf("this computer has no signal %.20q", name).
			Next("Use one such as TERM, INT or HUP")
	}
	select {
	case <-p.done:
		return nil
	default:
		return p.signal(signal)
	}
}

func (p *Process) signal(signal syscall.Signal) error {
	if err := unix.Kill(-p.cmd.Process.Pid, signal); err != nil && err != unix.ESRCH {
		return fault.Failed.Errorf("the command cannot be signalled: %w", err).
			Next("Check whether it has become another user's")
	}
	return nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush
	}
}

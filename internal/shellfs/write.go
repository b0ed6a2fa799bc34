package shellfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/filesys"
	"github.com/hostlink-sdk/hostlink/internal/remote"
)

// standbyLimit is how long a waiting shell stays: longer than an agent thinks
// between two steps of one job.
const standbyLimit = 2 * time.Minute

// Write implements [filesys.Backend].
func (b *Backend) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	paths, dir := b.locate(name)
	c, err := b.writer(ctx, dir, how.Likely == 0)
	if err != nil {
		return err
	}
	defer c.endAfter(ctx)()
	temp, lanes := filesys.TempName(), b.wantsLanes(how.Likely)
	variables := storeVariables(paths[0], temp, how) + assign("lanes", flag(lanes)) + sizeVariable()
	variables = strings.ReplaceAll(variables, "\n", `'"$newline"'`) + "\n"

	var length int64
	counted := func(w io.Writer) error {
		return fill(filesys.WriterFunc(func(p []byte) (int, error) {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			length += int64(len(p))
			return w.Write(p)
		}))
	}
	if lanes {
		err = b.writeInLanes(ctx, c, dir, variables, counted)
	} else if _, err = io.WriteString(c, variables+"all\n"); err == nil {
		err = counted(c)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		c.committed.Store(true)
		_, err = fmt.Fprintf(c, "%64s", fmt.Sprintf("%d %s", length, temp))
	}
	err = cmp.Or(err, c.wait())
	if staged, ok := errors.AsType[*filesys.StagedError](err); ok {
		staged.Append = how.Append
	}
	return err
}

// endAfter kills the script a while after ctx ends: by then its caller has ended
// its input, and it has cleared up. The result waits for the script's end.
func (c *call) endAfter(ctx context.Context) (release func()) {
	late, stop := filesys.Lingering(ctx)
	unhook := context.AfterFunc(late, c.kill)
	return func() {
		_ = c.wait() // its caller has a failure already, or asked before
		unhook()
		stop()
	}
}

// writer returns a write script that waits for its variables. With again it
// starts one for the next write too, which pays for small ones and not for copies.
func (b *Backend) writer(ctx context.Context, dir string, again bool) (*call, error) {
	start := func(dir string) *call {
		command := remote.Command{Line: program(followScript, storeScript, blocksScript, writeScript), Dir: dir}
		return b.start(context.WithoutCancel(ctx), command, true)
	}
	waiting := b.standby.take()
	c := waiting
	if waiting == nil {
		c = start(dir)
	}
	// Never under sudo: any process of the account could feed a root shell.
	if again && !b.config.Sudo && b.far() {
		b.standby.keep(func() *call { return start("~") }, b.config.Crowded)
	}
	_, err := c.hear(ctx)
	if err != nil && waiting != nil && ctx.Err() == nil { // it has been sent nothing
		c = start(dir)
		_, err = c.hear(ctx)
	}
	if err != nil {
		c.kill()
		_ = c.wait()
		return nil, err
	}
	return c, nil
}

// A standby is a write script started ahead of need. OpenSSH takes input only a
// round trip after a command starts, and content must stay out of command lines.
type standby struct {
	mu     sync.Mutex
	call   *call
	gone   chan struct{} // closed when call is taken
	closed bool
	tasks  sync.WaitGroup
}

func (s *standby) take() *call { return s.takeIf(func(*call) bool { return true }) }

func (s *standby) takeIf(wanted func(*call) bool) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.call
	if c == nil || !wanted(c) {
		return nil
	}
	s.call = nil
	close(s.gone)
	return c
}

// keep starts a script, and ends it if no one takes it or its channel is needed.
func (s *standby) keep(start func() *call, crowded <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-crowded:
		return
	default:
	}
	if s.call != nil || s.closed {
		return
	}
	c, gone := start(), make(chan struct{})
	s.call, s.gone = c, gone
	s.tasks.Go(func() {
		select {
		case <-gone:
			return
		case <-c.done:
		case <-crowded:
		case <-time.After(standbyLimit):
		}
		if s.takeIf(func(held *call) bool { return held == c }) != nil {
			c.closeInput()
		}
	})
}

// Close ends the waiting shell, if there is one.
func (b *Backend) Close() {
	b.standby.mu.Lock()
	b.standby.closed = true
	b.standby.mu.Unlock()
	if c := b.standby.take(); c != nil {
		c.closeInput()
		select { // left running, it would take a command to stop it
		case <-c.done:
		case <-time.After(time.Second):
		}
	}
	b.standby.tasks.Wait()
}

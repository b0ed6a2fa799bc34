// Package proxycmd runs a ProxyCommand, and makes a connection of its input and output.
package proxycmd

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// grace is how long the command has to end by itself, and then again after TERM.
	grace = 500 * time.Millisecond
	// maxComplaint is how much of the end of its standard error is kept.
	maxComplaint = 400
)

// A conn is a running command. The deadlines and addresses are those of a dummy.
type conn struct {
	net.Conn
	input, output *os.File
	complaint     *complaint
	terminate     context.CancelFunc
	ended         chan struct{} // closed once exit is set and no process is left
	exit          error
}

// Start runs line in a shell, with env as its whole environment and no terminal. What
// it prints on standard error goes to tell. Closing the connection ends the command
// and all that it started.
func Start(line string, env []string, tell func(text string)) (net.Conn, error) {
	itsInput, input, noInput := os.Pipe()
	output, itsOutput, noOutput := os.Pipe()
	defer itsInput.Close()
	defer itsOutput.Close()
	life, terminate := context.WithCancel(context.Background())
	dummy, _ := net.Pipe()
	c := &conn{
		Conn: dummy, input: input, output: output, complaint: &complaint{tell: tell},
		terminate: terminate, ended: make(chan struct{}),
	}
	cmd := command(life, line, env)
	cmd.Env, cmd.WaitDelay = append([]string{}, env...), grace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = itsInput, itsOutput, c.complaint
	var killAll func()
	err := errors.Join(noInput, noOutput)
	if err == nil {
		killAll, err = start(cmd)
	}
	if err != nil {
		close(c.ended)
		_ = c.Close()
		return nil, fault.Unreachable.Errorf("the ProxyCommand cannot be started: %w", err).Next(next)
	}
	go c.wait(cmd, killAll)
	return c, nil
}

const next = "See whether ssh reaches the host. The command has no terminal, so sign in to its service beforehand"

func (c *conn) wait(cmd *exec.Cmd, killAll func()) {
	defer close(c.ended)
	c.exit = cmd.Wait()
	killAll()
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.output.Read(p)
	return n, c.explain(err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.input.Write(p)
	return n, c.explain(err)
}

// explain gives the command's own reason for the end of a pipe.
func (c *conn) explain(err error) error {
	if err == nil || errors.Is(err, os.ErrClosed) {
		return err
	}
	select {
	case <-c.ended:
	case <-time.After(2 * grace):
		return err
	}
	if _, failed := errors.AsType[*exec.ExitError](c.exit); !failed {
		return io.EOF
	}
	return fault.Unreachable.Errorf("the ProxyCommand ended with %w: %s", c.exit, c.complaint).Next(next)
}

// Close returns once the command is gone.
func (c *conn) Close() error {
	_, _ = c.input.Close(), c.output.Close() // Close may be called again
	defer time.AfterFunc(grace, c.terminate).Stop()
	<-c.ended
	c.terminate()
	return nil
}

// A complaint passes on what the command prints, and keeps the end of it.
type complaint struct {
	tell func(text string)

	mu  sync.Mutex
	end string
}

func (c *complaint) Write(p []byte) (int, error) {
	c.tell(string(p))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end += string(p)
	c.end = c.end[max(0, len(c.end)-maxComplaint):]
	return len(p), nil
}

// String returns the last line.
func (c *complaint) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := strings.TrimSpace(c.end)
	if text == "" {
		return "it said nothing"
	}
	return text[strings.LastIndexByte(text, '\n')+1:]
}

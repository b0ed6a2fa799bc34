package grant

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"time"
)

// execute runs the program and completes answer with what came of it.
func (g Gate) execute(ctx context.Context, p program, limits Limits, answer Answer) (Answer, error) {
	path, err := g.find(p.name)
	if err != nil {
		return Answer{}, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(limits.Seconds)*time.Second)
	defer cancel()
	output := &capture{limit: limits.Bytes, lines: p.lines, full: cancel}
	cmd := exec.CommandContext(limited, path, p.args...)
	cmd.Dir, cmd.Env = "/", []string{"LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay, cmd.SysProcAttr = time.Second, endsWithGate()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Answer{}, ErrControl.Errorf("%s did not start: %w", p.name, err).Next("Have root check the program")
	}
	if err := ctx.Err(); err != nil {
		return Answer{}, err
	}
	answer.Output, answer.ExitStatus = output.kept, cmd.ProcessState.ExitCode()
	answer.Truncated, answer.TimedOut = output.cut, errors.Is(limited.Err(), context.DeadlineExceeded)
	if answer.Truncated || answer.TimedOut {
		// Half a line may end in half a secret, which no masker would know.
		answer.Output = answer.Output[:bytes.LastIndexByte(answer.Output, '\n')+1]
	}
	return answer, nil
}

func (g Gate) find(name string) (string, error) {
	dirs := g.Path
	if dirs == nil {
		dirs = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", ErrUnsupported.Errorf("this server has no %s", name).Next("Install it, or choose another operation")
}

// A capture keeps the start of a program's output.
type capture struct {
	limit int    // in bytes; past it, full is called
	lines int    // past these, output is unwanted and dropped; zero is no bound
	full  func() // stops the program

	kept []byte
	seen int // whole lines kept
	cut  bool
}

func (c *capture) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if c.cut || c.lines > 0 && c.seen == c.lines {
			break
		}
		if len(c.kept)+len(line) > c.limit {
			c.cut = true
			c.full()
			break
		}
		c.kept = append(c.kept, line...)
		c.seen += bytes.Count(line, []byte("\n"))
	}
	return len(data), nil
}

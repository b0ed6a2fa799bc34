package manual

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience ends a step that hangs, and asserts no speed.
const patience = 3 * time.Minute

// A Console runs scripts, each in a shell of its own. The shells share one
// folder, and the variables that [Keep] names.
type Console struct {
	// Dir is the shells' folder, their home and hostlink's, and first on their path.
	Dir string
	// Fit holds pairs of what the page says and what the test has in its place.
	Fit []string
	// Env adds to the shells' environment, or replaces parts of it.
	Env []string
	// Enter is a command that becomes each shell, such as nsenter. Nil means none.
	Enter []string
	// Keyboard is their input. Nil means none.
	Keyboard io.Reader

	t *testing.T
}

// NewConsole returns a console in a folder that exists.
func NewConsole(t *testing.T, dir string) *Console {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "variables"), nil, 0o644))
	return &Console{Dir: dir, t: t}
}

// Keep returns the commands that pass variables on to later shells.
func Keep(names ...string) (script string) {
	for _, name := range names {
		script += fmt.Sprintf("echo \"%[1]s='$%[1]s'\" >>variables\n", name)
	}
	return script
}

// Fitted returns a script as its shell gets it.
func (c *Console) Fitted(script string) string {
	return "cd " + c.Dir + "; . ./variables\n" + strings.NewReplacer(c.Fit...).Replace(script)
}

// Command returns the shell for a script, which gets SIGTERM when ctx ends.
func (c *Console) Command(ctx context.Context, script string) *exec.Cmd {
	words := slices.Concat(c.Enter, []string{"sh", "-ec", c.Fitted(script)})
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "HOME="+c.Dir, "HOSTLINK_HOME="+c.Dir, "PATH="+c.Dir+":"+os.Getenv("PATH"))
	cmd.Env = append(cmd.Env, c.Env...)
	cmd.Stdin, cmd.WaitDelay = c.Keyboard, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Shell runs a script that must succeed, and returns all that it printed.
func (c *Console) Shell(script string) string {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	output, err := c.Command(ctx, script).CombinedOutput()
	require.NoError(c.t, err, "%s\n%s", script, output)
	return string(output)
}

// Background starts a script that must succeed once the test's end has stopped it.
func (c *Console) Background(script string) {
	c.t.Helper()
	var output strings.Builder
	cmd := c.Command(c.t.Context(), script)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(c.t, cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Wait() // its error is the test's ended context
		assert.True(c.t, cmd.ProcessState.Success(), "%s\n%s", script, &output)
	})
}

// Await repeats a script until it succeeds.
func (c *Console) Await(script string) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return c.Command(c.t.Context(), script).Run() == nil }, time.Minute, 50*time.Millisecond, script)
}

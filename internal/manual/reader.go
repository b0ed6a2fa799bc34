package manual

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience ends a step that hangs, and asserts no speed.
const patience = 3 * time.Minute

// A Reader types a page's commands, each step into a shell of its own. The shells
// share one folder, and the variables that [Keep] names.
type Reader struct {
	// Dir is the shells' folder, their home and hostlink's, and first on their path.
	Dir string
	// Fit holds pairs of what the page says and what the test has in its place.
	Fit []string
	// Env adds to the shells' environment, or replaces parts of it.
	Env []string
	// Keyboard is their input. Nil means none.
	Keyboard io.Reader

	t     *testing.T
	steps []string
}

// Follow returns a reader of the sh blocks of a page, named as for [Read]. The
// test fails if it ends before [Reader.Next] has returned them all.
func Follow(t *testing.T, page, dir string) *Reader {
	t.Helper()
	r := &Reader{Dir: dir, t: t, steps: Read(t, page).Code("sh")}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "variables"), nil, 0o600))
	t.Cleanup(func() {
		assert.True(t, t.Failed() || len(r.steps) == 0, "steps of %s that did not run: %q", page, r.steps)
	})
	return r
}

// Next returns the page's next step.
func (r *Reader) Next() string {
	r.t.Helper()
	require.NotEmpty(r.t, r.steps, "the page has no more steps")
	step := r.steps[0]
	r.steps = r.steps[1:]
	return step
}

// Keep returns the commands that pass variables on to later shells.
func Keep(names ...string) (script string) {
	for _, name := range names {
		script += fmt.Sprintf("echo \"%[1]s='$%[1]s'\" >>variables\n", name)
	}
	return script
}

// Fitted returns a script as its shell gets it.
func (r *Reader) Fitted(script string) string {
	return "cd " + r.Dir + "; . ./variables\n" + strings.NewReplacer(r.Fit...).Replace(script)
}

// Command returns the shell for a script, which gets SIGTERM when ctx ends.
func (r *Reader) Command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-ec", r.Fitted(script))
	cmd.Env = append(os.Environ(), "HOME="+r.Dir, "HOSTLINK_HOME="+r.Dir, "PATH="+r.Dir+":"+os.Getenv("PATH"))
	cmd.Env = append(cmd.Env, r.Env...)
	cmd.Stdin, cmd.WaitDelay = r.Keyboard, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Shell runs a script that must succeed, and returns all that it printed.
func (r *Reader) Shell(script string) string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	output, err := r.Command(ctx, script).CombinedOutput()
	require.NoError(r.t, err, "%s\n%s", script, output)
	return string(output)
}

// Background starts a script that must succeed once the test's end has stopped it.
func (r *Reader) Background(script string) {
	r.t.Helper()
	var output strings.Builder
	cmd := r.Command(r.t.Context(), script)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(r.t, cmd.Start())
	r.t.Cleanup(func() {
		_ = cmd.Wait() // its error is the test's ended context
		assert.True(r.t, cmd.ProcessState.Success(), "%s\n%s", script, &output)
	})
}

// Await repeats a script until it succeeds.
func (r *Reader) Await(script string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.Command(r.t.Context(), script).Run() == nil }, time.Minute, 50*time.Millisecond, script)
}

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return content
}

// The tutorial is followed in a module of its own, which can use only what is public.
func TestTheTutorialOutsideTheCheckout(t *testing.T) {
	testkit.Slow(t)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := t.TempDir()
	for _, name := range []string{"../../go.mod", "../../go.sum", "runner.go", "runner_test.go", "agent.go", "main.go"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), read(t, name), 0o600))
	}
	run := func(args ...string) string {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off"), &stderr
		printed, err := cmd.Output()
		require.NoError(t, err, "%s%s", printed, &stderr)
		return string(printed)
	}
	const module = "github.com/hostlink-sdk/hostlink"
	run("mod", "edit", "-module", "example.com/runner", "-require", module+"@v0.0.0", "-replace", module+"="+checkout)

	assert.Contains(t, run("test", "-v", "runner.go", "runner_test.go"), "--- PASS: TestRelease")
	assert.Less(t, bytes.Count(append(read(t, "runner.go"), read(t, "runner_test.go")...), []byte("\n")), 100)

	shown := regexp.MustCompile("(?s)```text\n(.*?)```").FindSubmatch(read(t, "../../docs/tutorial.md"))
	require.NotNil(t, shown)
	assert.Equal(t, string(shown[1]), run("run", "."))
}

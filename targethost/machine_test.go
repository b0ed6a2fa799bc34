//go:build unix

package targethost_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func eachMachine(t *testing.T, test func(t *testing.T, machine targethost.Machine, workdir string)) {
	t.Helper()
	t.Run("local", func(t *testing.T) {
		workdir := t.TempDir()
		test(t, targethost.Local(workdir), workdir)
	})
	t.Run("link", func(t *testing.T) {
		config := serve(t, hosttest.Options{}).Config()
		config.Workdir = t.TempDir()
		test(t, connect(t, config), config.Workdir)
	})
}

func TestMachinesRunStepsInTheWorkdir(t *testing.T) {
	eachMachine(t, func(t *testing.T, machine targethost.Machine, _ string) {
		t.Helper()
		_, err := machine.Files().Write(t.Context(), "app/name", strings.NewReader("file "), hostfs.WriteOptions{})
		require.NoError(t, err)
		var stdout, stderr bytes.Buffer
		status, err := machine.Run(t.Context(), targethost.Command{
			Line: "#" + strings.Repeat("long", 50_000) + "\ncat name -; echo \"$V$#\" >&2; head -c 300000 /dev/zero; exit 3",
			Dir:  "app", Env: map[string]string{"V": "a 'b'"}, Stdin: strings.NewReader("input"), Stdout: &stdout, Stderr: &stderr,
		})
		require.NoError(t, err)
		assert.Equal(t, 3, status)
		assert.Equal(t, len("file input")+300_000, stdout.Len())
		assert.Equal(t, "file input", strings.TrimRight(stdout.String(), "\x00"))
		assert.Equal(t, "a 'b'0\n", stderr.String())

		_, err = machine.Run(t.Context(), targethost.Command{Line: "true", Dir: "missing"})
		require.ErrorIs(t, err, targethost.ErrNotFound)
		_, err = machine.Run(t.Context(), targethost.Command{Line: "true", Env: map[string]string{"a b": ""}})
		require.ErrorIs(t, err, targethost.ErrBadArguments)
		broken := errors.New("the input broke")
		_, err = machine.Run(t.Context(), targethost.Command{Line: "cat", Stdin: iotest.ErrReader(broken)})
		require.ErrorIs(t, err, broken)
	})
}

func TestMachinesDoNotWaitForBackgroundChildren(t *testing.T) {
	eachMachine(t, func(t *testing.T, machine targethost.Machine, workdir string) {
		t.Helper()
		shellIn(t, workdir)("mkfifo go")
		var output bytes.Buffer
		var notes []targethost.Note
		_, err := machine.Run(t.Context(), targethost.Command{
			Line: "cat go & echo started", Stdout: &output, Stderr: &output,
			OnNote: func(note targethost.Note) { notes = append(notes, note) },
		})
		require.NoError(t, err)
		assert.Equal(t, "started\n", output.String())
		assert.Equal(t, []targethost.Note{targethost.NoteChildLeft}, notes)
		require.NoError(t, os.WriteFile(filepath.Join(workdir, "go"), nil, 0))
	})
}

func TestMachinesWaitForOutputInAFilter(t *testing.T) {
	eachMachine(t, func(t *testing.T, machine targethost.Machine, workdir string) {
		t.Helper()
		shellIn(t, workdir)("mkfifo filter")
		for _, supervised := range []bool{false, false, true} { // a link's first command has its own way with the streams
			var output bytes.Buffer
			_, err := machine.Run(t.Context(), targethost.Command{
				Line:   "sort <filter | { read -r a; sleep .05; echo $a; cat; } & exec >filter; echo b; echo a",
				Stdout: &output, Supervised: supervised,
				OnNote: func(note targethost.Note) { assert.Empty(t, note) },
			})
			require.NoError(t, err)
			assert.Equal(t, "a\nb\n", output.String())
		}
	})
}

func TestLocalCommandDoesNotInheritAnIgnoredSignal(t *testing.T) {
	signal.Ignore(syscall.SIGHUP) // as nohup does
	defer signal.Reset(syscall.SIGHUP)
	for range 2 {
		status, err := targethost.Local("").Run(t.Context(), targethost.Command{Line: "kill -HUP $$"})
		require.NoError(t, err)
		assert.Equal(t, 129, status)
	}
	assert.True(t, signal.Ignored(syscall.SIGHUP))
}

func TestMachinesSignalAndStopProcesses(t *testing.T) {
	eachMachine(t, func(t *testing.T, machine targethost.Machine, workdir string) {
		t.Helper()
		shellIn(t, workdir)("mkfifo alive")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		output, stdout := io.Pipe()
		defer output.Close()
		defer time.AfterFunc(time.Minute, func() { _ = output.Close() }).Stop() // for a line that never comes
		process, err := machine.Start(ctx, targethost.Command{Supervised: true, Stdout: stdout, Line: `trap '' HUP; sleep 600 >alive &
			trap 'echo hup' HUP; echo ready; while :; do wait; done`})
		require.NoError(t, err)
		child, err := os.Open(filepath.Join(workdir, "alive"))
		require.NoError(t, err)
		defer child.Close()
		lines := bufio.NewScanner(output)
		require.True(t, lines.Scan())
		require.NoError(t, process.Signal(ctx, "HUP"))
		require.True(t, lines.Scan())
		assert.Equal(t, "hup", lines.Text())

		cancel()
		_, err = process.Wait()
		require.ErrorIs(t, err, context.Canceled)
		_, err = io.ReadAll(child) // ends when the child is gone
		require.NoError(t, err)

		status, err := machine.Run(t.Context(), targethost.Command{Line: `sh -c 'kill -KILL $$'`})
		require.NoError(t, err)
		assert.Equal(t, 137, status)
	})
}

func TestLocalWatchdogEndsWhatASupervisedCommandLeaves(t *testing.T) {
	workdir := t.TempDir()
	shellIn(t, workdir)("mkfifo alive")
	process, err := targethost.Local(workdir).Start(t.Context(), targethost.Command{Supervised: true, Line: "exec >alive; sleep 600 &"})
	require.NoError(t, err)
	_, err = os.ReadFile(filepath.Join(workdir, "alive")) // ends when the child is gone
	require.NoError(t, err)
	status, err := process.Wait()
	require.NoError(t, err)
	assert.Zero(t, status)
}

func TestLocalGainsNoRights(t *testing.T) {
	local := targethost.Local("")
	_, err := local.Run(t.Context(), targethost.Command{Line: "true", Sudo: true})
	require.ErrorIs(t, err, targethost.ErrUnsupported)
	_, err = local.Files().Sudo().Stat(t.Context(), ".")
	require.ErrorIs(t, err, targethost.ErrUnsupported)
}

package targethost_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// openSSH is a version under which a link starts shells ahead of need.
const openSSH = "OpenSSH_9.2"

// loginShell returns a program that stands in for an account's shell.
func loginShell(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shell")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return path
}

func TestRunGivesExactStreamsAndStatus(t *testing.T) {
	link := connect(t, serve(t, hosttest.Options{}).Config())
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	got := run(t, link, targethost.Command{Line: "tee copy; cat copy >&2", Stdin: bytes.NewReader(data)})
	assert.True(t, got == result{0, string(data), string(data)}) //nolint:testifylint // a difference of megabytes helps nobody

	for line, want := range map[string]result{
		"":                           {},
		"cat; exit 255":              {Status: 255},
		"exec printf x":              {Stdout: "x"},
		"exec >&- 2>&-; exit 4":      {Status: 4},
		"echo a # note\necho b":      {Stdout: "a\nb\n"},
		"echo a; kill -KILL 0":       {Status: 137, Stdout: "a\n"},
		"exec sh -c 'kill -TERM $$'": {Status: 143},
	} {
		assert.Equal(t, want, run(t, link, targethost.Command{Line: line}), line)
	}
}

func TestEveryByteOfALineAValueAndAnInputArrives(t *testing.T) {
	var text strings.Builder
	for b := 1; b < 256; b++ {
		text.Write([]byte{byte(b), '\\', byte(b), '%', byte(b), '1'})
	}
	for _, options := range []hosttest.Options{{}, {Version: openSSH, Env: []string{"LC_ALL=C.UTF-8"}}} {
		link := connect(t, serve(t, options).Config())
		for _, text := range []string{text.String(), "-v", "\n\n", ""} {
			assert.Equal(t, text, run(t, link, targethost.Command{Line: "printf %s " + remote.Quote(text)}).Stdout)
			assert.Equal(t, text, run(t, link, targethost.Command{Line: `printf %s "$V"`, Env: map[string]string{"V": text}}).Stdout)
			input := text + "\x001\x00"
			assert.Equal(t, input, run(t, link, targethost.Command{Line: "cat", Stdin: strings.NewReader(input)}).Stdout)
		}
	}
}

func TestACallCostsOneChannelAndOneRequest(t *testing.T) {
	server := serve(t, hosttest.Options{})
	link := connect(t, server.Config())
	for range 20 {
		run(t, link, targethost.Command{Line: "true"})
	}
	assert.Equal(t, 20, server.Counts().Commands)
	assert.LessOrEqual(t, server.Counts().Channels, 22)
}

func TestFolders(t *testing.T) {
	server := serve(t, hosttest.Options{})
	require.NoError(t, os.MkdirAll(filepath.Join(server.Dir(), "work", "-a 'b'"), 0o700))
	config := server.Config()
	config.Workdir = "~/work"
	link := connect(t, config)
	for dir, want := range map[string]string{"": server.Dir() + "/work", "-a 'b'": server.Dir() + "/work/-a 'b'", "~": server.Dir(), "/": "/"} {
		assert.Equal(t, want+"\n", run(t, link, targethost.Command{Line: "pwd", Dir: dir}).Stdout)
	}
	_, err := link.Run(t.Context(), targethost.Command{Line: "touch ~/ran", Dir: "missing"})
	require.ErrorIs(t, err, targethost.ErrNotFound)
	assert.NoFileExists(t, filepath.Join(server.Dir(), "ran"))
}

func TestBadCommandIsNotSent(t *testing.T) {
	server := serve(t, hosttest.Options{})
	link := connect(t, server.Config())
	for _, command := range []targethost.Command{
		{Line: "a\x00b"}, {Env: map[string]string{"A;id": "x"}}, {Env: map[string]string{"A": "\x00"}}, {Dir: strings.Repeat("d", 9000)},
	} {
		_, err := link.Run(t.Context(), command)
		require.ErrorIs(t, err, targethost.ErrBadArguments)
	}
	assert.Zero(t, server.Counts().Commands)
}

func TestCancelStopsTheCommandEvenWithNoChannelLeft(t *testing.T) {
	link := connect(t, serve(t, hosttest.Options{MaxSessions: 1, NoSignals: true}).Config())
	ctx, cancel := context.WithCancel(t.Context())
	process, lines := start(ctx, t, link, targethost.Command{Line: "trap 'echo bye >note; exit' TERM; sleep 60 & echo ready; wait"})
	lines()
	cancel()
	_, err := process.Wait()
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "bye\n", run(t, link, targethost.Command{Line: "cat note"}).Stdout)
}

func TestCloseStopsRunningCommands(t *testing.T) {
	server := serve(t, hosttest.Options{})
	link := connect(t, server.Config())
	process, lines := start(t.Context(), t, link, targethost.Command{Line: "trap 'touch stopped; exit' TERM; sleep 60 & echo ready; wait"})
	lines()
	require.NoError(t, link.Close())
	_, err := process.Wait()
	require.ErrorIs(t, err, targethost.ErrLinkLost)
	assert.FileExists(t, filepath.Join(server.Dir(), "stopped"))
	_, err = link.Run(t.Context(), targethost.Command{Line: "true"})
	require.ErrorIs(t, err, targethost.ErrLinkLost)
}

func TestFailingReaderOrWriterStopsTheCommand(t *testing.T) {
	server := serve(t, hosttest.Options{})
	link, broken := connect(t, server.Config()), errors.New("broken")

	_, err := link.Run(t.Context(), targethost.Command{Line: "cat && touch whole", Stdin: iotest.ErrReader(broken)})
	require.ErrorIs(t, err, broken)
	assert.NoFileExists(t, filepath.Join(server.Dir(), "whole"))

	reader, writer := io.Pipe()
	reader.CloseWithError(broken)
	_, err = link.Run(t.Context(), targethost.Command{Line: "yes", Stdout: writer})
	require.ErrorIs(t, err, broken)
}

func TestBinaryDialogueGetsItsLastByte(t *testing.T) {
	link := connect(t, serve(t, hosttest.Options{}).Config())
	reader, writer := io.Pipe()
	_, err := link.Start(t.Context(), targethost.Command{Line: `printf 'a\370'; sleep 60`, Stdout: writer})
	require.NoError(t, err)
	got := make([]byte, 2)
	_, err = io.ReadFull(reader, got)
	require.NoError(t, err)
	assert.Equal(t, "a\xf8", string(got))
}

func TestPromptOfSudoRs(t *testing.T) {
	link, _ := withSudo(t, `printf 'Lecture\n[sudo: %s] Password: ' "$prompt" >&2; read -r p; echo "$p" >>got`)
	got := run(t, link, targethost.Command{Line: "cat got -", Sudo: true, Stdin: strings.NewReader("input")})
	assert.Equal(t, result{Stdout: "let me in\ninput"}, got)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWriterIsTheCallersAgainOnceWaitReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := connect(t, serve(t, hosttest.Options{InMemory: true}).Config())
		ctx, cancel := context.WithCancel(t.Context())
		var finished atomic.Bool
		_, err := link.Run(ctx, targethost.Command{Line: "echo x", Stdout: writerFunc(func(p []byte) (int, error) {
			cancel()
			time.Sleep(time.Second) // of the bubble's clock: longer than a stop waits for output
			finished.Store(true)
			return len(p), nil
		})})
		require.ErrorIs(t, err, context.Canceled)
		assert.True(t, finished.Load())
	})
}

func TestOutputThatFillsAReadAndEndsLikeAMarkArrives(t *testing.T) {
	server := serve(t, hosttest.Options{})
	block := strings.Repeat("a", 2<<10-1) + "\xf8" // the size of a stream's first buffer
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "block"), []byte(block), 0o600))
	input, ask := io.Pipe()
	defer ask.Close()
	output, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = output.Close(), writer.Close() })
	_, err = connect(t, server.Config()).Start(t.Context(), targethost.Command{
		Line: "printf 1; read -r line; cat block; read -r line", Stdin: input, Stdout: writer,
	})
	require.NoError(t, err)
	require.NoError(t, output.SetReadDeadline(time.Now().Add(20*time.Second)))
	got := make([]byte, len(block))
	_, err = io.ReadFull(output, got[:1])
	require.NoError(t, err)
	_, err = io.WriteString(ask, "\n")
	require.NoError(t, err)
	_, err = io.ReadFull(output, got)
	require.NoError(t, err)
	assert.Equal(t, block, string(got))
}

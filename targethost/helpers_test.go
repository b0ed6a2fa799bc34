package targethost_test

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func connect(tb testing.TB, config targethost.Config) *targethost.Link {
	tb.Helper()
	link, err := targethost.Connect(tb.Context(), config)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, link.Close()) })
	return link
}

type result struct {
	Status         int
	Stdout, Stderr string
}

func run(t *testing.T, link *targethost.Link, command targethost.Command) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	status, err := link.Run(t.Context(), command)
	require.NoError(t, err)
	return result{status, stdout.String(), stderr.String()}
}

// start returns a process, and a function that waits for its next line.
func start(ctx context.Context, t *testing.T, link *targethost.Link, command targethost.Command) (targethost.Process, func() string) {
	t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = writer.Close(), reader.Close() })
	command.Stdout = writer
	process, err := link.Start(ctx, command)
	require.NoError(t, err)
	lines := bufio.NewScanner(reader)
	return process, func() string {
		require.NoError(t, reader.SetReadDeadline(time.Now().Add(2*time.Minute)))
		require.True(t, lines.Scan())
		return lines.Text()
	}
}

var serve = hosttest.Serve

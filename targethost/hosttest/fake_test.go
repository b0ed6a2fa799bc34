package hosttest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestAFakeAnswersFromItsScript(t *testing.T) {
	fake := hosttest.NewFake(t).
		On("cat *", hosttest.Reply{Stderr: "no such file\n", Status: 1}).
		On("cat motd", hosttest.Reply{Stdout: "hello\n"}).
		On("reboot", hosttest.Reply{Err: targethost.ErrLinkLost})

	out, err := targethost.Output(t.Context(), fake, targethost.Command{Line: "cat motd", Sudo: true, Stdin: strings.NewReader("in")})
	require.NoError(t, err)
	assert.Equal(t, "hello\n", out)
	assert.Equal(t, []hosttest.Ran{{Line: "cat motd", Sudo: true, Stdin: "in"}}, fake.History())

	_, err = targethost.Output(t.Context(), fake, targethost.Command{Line: "cat other"})
	require.ErrorContains(t, err, "status 1: no such file")
	_, err = fake.Run(t.Context(), targethost.Command{Line: "reboot"})
	require.ErrorIs(t, err, targethost.ErrLinkLost)
}

func TestAFakeHangsUntilItIsStopped(t *testing.T) {
	fake := hosttest.NewFake(t).On("serve", hosttest.Reply{Hang: true})
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, err := fake.Start(ctx, targethost.Command{Line: "serve"})
	require.NoError(t, err)
	cancel()
	_, err = cancelled.Wait()
	require.ErrorIs(t, err, context.Canceled)

	signalled, err := fake.Start(t.Context(), targethost.Command{Line: "serve"})
	require.NoError(t, err)
	require.NoError(t, signalled.Signal(t.Context(), "TERM"))
	status, err := signalled.Wait()
	require.NoError(t, err)
	assert.Equal(t, 143, status)
}

type complaints struct {
	testing.TB
	said string
}

func (c *complaints) Errorf(format string, args ...any) { c.said += fmt.Sprintf(format, args...) }

func TestAFakeRunsNothingAndKeepsToItsFolder(t *testing.T) {
	outside, tb := filepath.ToSlash(filepath.Join(t.TempDir(), "made")), &complaints{TB: t}
	fake := hosttest.NewFake(tb)
	_, err := fake.Run(t.Context(), targethost.Command{Line: "touch " + outside})
	require.Error(t, err)
	assert.Contains(t, tb.said, "no reply for")

	for _, name := range []string{outside, strings.Repeat("../", 20) + outside} {
		_, err = fake.Files().Sudo().Write(t.Context(), name, strings.NewReader("x"), hostfs.WriteOptions{})
		require.NoError(t, err)
	}
	content, err := fake.Files().ReadRange(t.Context(), "~"+outside, 0, 9)
	require.NoError(t, err)
	assert.Equal(t, "x", string(content))
	_, err = os.Stat(outside)
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestOutputIsBounded(t *testing.T) {
	fake := hosttest.NewFake(t).On("yes", hosttest.Reply{Stdout: strings.Repeat("y", 64<<20+1)})
	_, err := targethost.Output(t.Context(), fake, targethost.Command{Line: "yes"})
	require.ErrorIs(t, err, targethost.ErrTooLarge)
}

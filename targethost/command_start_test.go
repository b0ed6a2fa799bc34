package targethost_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// pause is a step of a script that lasts until the test has cancelled the call.
const pause = "touch paused; until [ -e resume ]; do sleep .01; done; "

// withSudo connects to a server whose sudo is script, with the prompt in $prompt.
func withSudo(t *testing.T, script string) (*targethost.Link, *hosttest.Server) {
	t.Helper()
	bin := t.TempDir()
	const options = `[ "$1" = -k ] || exit 1; prompt=$(printf "$4"); until [ "$1" = -- ]; do shift; done; shift`
	require.NoError(t, os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\n"+options+"\n"+script+"\nexec \"$@\"\n"), 0o700))
	server := serve(t, hosttest.Options{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}})
	config, signIn := server.Config(), server.SignIn()
	signIn.SudoPassword = mask.NewSecret(signIn.SudoPassword.Name, "let me in")
	config.SignIn = signIn
	return connect(t, config), server
}

func awaitFile(t *testing.T, server *hosttest.Server, name string) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(server.Dir(), name))
		return err == nil
	}, 30*time.Second, 5*time.Millisecond)
}

// cancelAtPause runs command, and cancels it while the server is at the pause.
func cancelAtPause(t *testing.T, link *targethost.Link, server *hosttest.Server, command targethost.Command) error {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := link.Run(ctx, command)
		ended <- err
	}()
	awaitFile(t, server, "paused")
	cancel()
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "resume"), nil, 0o600))
	return <-ended
}

func TestCancelAtEachStepOfSudo(t *testing.T) {
	const ask = `printf %s "$prompt" >&2; read -r p || exit 1; echo "$p" >>got; `
	for name, c := range map[string]struct {
		sudo, dir string
		passwords int
	}{
		"before the prompt":       {sudo: pause + ask},
		"after the password":      {sudo: ask + pause, passwords: 1},
		"before a second prompt":  {sudo: ask + pause + ask, passwords: 1},
		"before a missing folder": {sudo: ask + pause, dir: "missing", passwords: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link, server := withSudo(t, c.sudo)
			err := cancelAtPause(t, link, server, targethost.Command{Line: "sleep 60", Dir: c.dir, Sudo: true})
			require.ErrorIs(t, err, context.Canceled)
			got, _ := os.ReadFile(filepath.Join(server.Dir(), "got")) // missing if none was sent
			assert.Equal(t, strings.Repeat("let me in\n", c.passwords), string(got))
		})
	}
}

func TestSudoThatCannotKeepAVariableIsGivenTheLineAsAnArgument(t *testing.T) {
	link, _ := withSudo(t, `case $PS2 in hostlink*) echo usage >&2; exit 1; esac; printf %s "$prompt" >&2; read -r p`)
	assert.Equal(t, result{Stdout: "a\n"}, run(t, link, targethost.Command{Line: "echo a | cat", Sudo: true}))
}

// OpenBSD's head cannot count bytes.
func TestInputUnderSudoNeedsNoHead(t *testing.T) {
	link, _ := withSudo(t, `echo 'exit 1' >head; chmod +x head; PATH=$PWD:$PATH`)
	run(t, link, targethost.Command{Line: "true"}) // the first call sends its input apart
	got := run(t, link, targethost.Command{Line: "cat", Sudo: true, Stdin: strings.NewReader("in")})
	assert.Equal(t, result{Stdout: "in"}, got)
}

func TestCancelDuringStartUpFiles(t *testing.T) {
	server := serve(t, hosttest.Options{Shell: loginShell(t, pause+`exec sh "$@"`)})
	err := cancelAtPause(t, connect(t, server.Config()), server, targethost.Command{Line: "sleep 60"})
	require.ErrorIs(t, err, context.Canceled)
}

func TestCommandThatWasGivenUpDoesNotStartLate(t *testing.T) {
	// The shell waits until nobody reads its output any more.
	late := `touch paused; (trap '' PIPE; while echo; do sleep .01; done); sh "$@"; touch finished`
	server := serve(t, hosttest.Options{Shell: loginShell(t, late)})
	link, ended := connect(t, server.Config()), make(chan error, 1)
	go func() {
		_, err := link.Run(t.Context(), targethost.Command{Line: "touch ran"})
		ended <- err
	}()
	awaitFile(t, server, "paused")
	server.DropConnections()
	require.ErrorIs(t, <-ended, targethost.ErrLinkLost)
	awaitFile(t, server, "finished")
	assert.NoFileExists(t, filepath.Join(server.Dir(), "ran"))
}

func TestShellThatFailsOnceIsNotTakenForARouter(t *testing.T) {
	server := serve(t, hosttest.Options{Shell: loginShell(t, `if [ -e broken ]; then echo "cannot fork" >&2; exit 1; fi; exec sh "$@"`)})
	link := connect(t, server.Config())
	run(t, link, targethost.Command{Line: "touch broken"})
	_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
	require.ErrorContains(t, err, "cannot fork")
	require.NoError(t, os.Remove(filepath.Join(server.Dir(), "broken")))
	assert.Equal(t, "/\n", run(t, link, targethost.Command{Line: "pwd", Dir: "/"}).Stdout)
}

func TestStartUpFileLeavesOnlyItsVariables(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	shell := loginShell(t, `export SHELL=$(command -v bash); exec bash --norc -c ". ./rc; $2" bash`)
	server := serve(t, hosttest.Options{Shell: shell, Version: openSSH})
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "rc"), nil, 0o600))
	link := connect(t, server.Config())
	for _, rc := range []string{
		"", "set -euo pipefail", "set -o pipefail", "set -f", "set -C", "set -m", "set -xv", "set -o posix", "set -- placed /",
		"shopt -s nullglob", "shopt -s xpg_echo", "shopt -s expand_aliases; alias cat=false", "IFS=:",
		"cd(){ :; }", "printf(){ :; }", "trap 'echo debug' DEBUG", "trap 'echo error' ERR", "trap 'echo exit' EXIT",
	} {
		run(t, link, targethost.Command{Line: "cat >rc", Stdin: strings.NewReader("export KEPT='a b'\n" + rc + "\n")})
		got := run(t, link, targethost.Command{
			Line: `printf '%s,' $KEPT r? none* "$PWD" >out; echo 'x\n' >>out; cat out; : >out; false | true && exit 3`, Dir: "~",
		})
		assert.Equal(t, result{3, "a,b,rc,none*," + server.Dir() + `,x\n` + "\n", ""}, got, rc)
		assert.Equal(t, "/\n", run(t, link, targethost.Command{Line: "pwd", Dir: "/"}).Stdout, rc)
	}
}

func TestDollarDollarIsTheCommandsOwnShell(t *testing.T) {
	link := connect(t, serve(t, hosttest.Options{}).Config())
	assert.Equal(t, result{Status: 143}, run(t, link, targethost.Command{Line: "kill $$; echo survived"}))

	process, lines := start(t.Context(), t, link, targethost.Command{Line: "echo $$; exec sleep 60"})
	run(t, link, targethost.Command{Line: "kill " + lines()})
	status, err := process.Wait()
	require.NoError(t, err)
	assert.Equal(t, 143, status)
}

func TestRawLineThatWouldDropTheConnectionIsRefused(t *testing.T) {
	server := serve(t, hosttest.Options{Version: "dropbear_2022.83"})
	_, err := connect(t, server.Config()).Run(t.Context(), targethost.Command{Line: strings.Repeat(":", 9001), Raw: true})
	require.ErrorIs(t, err, targethost.ErrBadArguments)
	assert.Zero(t, server.Counts().Commands)
}

func TestErrorQuotesNoPartOfALine(t *testing.T) {
	for _, size := range []string{"4100", "140000"} {
		link, _ := withSudo(t, `head -c `+size+` /dev/zero >&2; sleep .05; printf 'its end\nsudo: no\n' >&2; exit 1`)
		_, err := link.Run(t.Context(), targethost.Command{Line: "id", Sudo: true})
		require.ErrorContains(t, err, "the command: sudo: no.")
	}
}

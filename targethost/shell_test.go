package targethost_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// A console is a shell, and the text that it has shown since it was last typed at.
type console struct {
	*targethost.Shell
	t     *testing.T
	mu    sync.Mutex
	shown []byte
}

func openConsole(t *testing.T, link *targethost.Link) *console {
	t.Helper()
	c := startConsole(t, link, targethost.Terminal{})
	c.await("the prompt", c.AtPrompt)
	return c
}

func startConsole(t *testing.T, link *targethost.Link, terminal targethost.Terminal) *console {
	t.Helper()
	c := &console{t: t}
	terminal.Output = c
	var err error
	c.Shell, err = link.Shell(t.Context(), terminal)
	require.NoError(t, err)
	return c
}

// exitStatus waits for the shell's end.
func (c *console) exitStatus() int {
	c.t.Helper()
	status, err := c.Wait()
	require.NoError(c.t, err)
	return status
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shown = append(c.shown, p...)
	return len(p), nil
}

func (c *console) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var text strings.Builder
	w := termtext.NewWriter(&text, termtext.Terminal{})
	_, _ = w.Write(c.shown)
	_ = w.Close()
	return text.String()
}

func (c *console) await(what string, done func() bool) {
	c.t.Helper()
	if !assert.Eventually(c.t, done, 10*time.Second, time.Millisecond) {
		c.t.Fatalf("no sign of %s in %q", what, c.shown)
	}
}

// enter types a line, and waits until the text ends in ending.
func (c *console) enter(line, ending string) {
	c.t.Helper()
	c.mu.Lock()
	c.shown = nil
	c.mu.Unlock()
	require.NoError(c.t, c.Type(c.t.Context(), line+"\r"))
	c.await(ending, func() bool { return strings.Contains(c.text(), "\n") && strings.HasSuffix(c.text(), ending) })
}

// run types a line, and returns what it printed.
func (c *console) run(line string) string {
	c.t.Helper()
	c.enter(line, "")
	c.await("the prompt", c.AtPrompt)
	_, text, _ := strings.Cut(c.text(), "\n")
	return text[:strings.LastIndexByte(text, '\n')+1]
}

// living counts the server's processes that were started as "sleep seconds".
func living(t *testing.T, link *targethost.Link, seconds string) string {
	t.Helper()
	line := "grep -lszx '[" + seconds[:1] + "]" + seconds[1:] + "' /proc/[0-9]*/cmdline | wc -l" // the brackets leave grep out
	return strings.TrimSpace(run(t, link, targethost.Command{Line: line}).Stdout)
}

func TestShell(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{})
	require.NoError(t, os.Mkdir(filepath.Join(server.Dir(), "it's here"), 0o700))
	config := server.Config()
	config.Workdir = "it's here"
	c := openConsole(t, connect(t, config))

	assert.Equal(t, "it's here cat 24 80\n", c.run(`echo "${PWD##*/}" $PAGER $(stty size)`))
	c.enter(`printf 'Name: '; read name`, "\nName: ")
	assert.False(t, c.AtPrompt())
	c.run("Zoe!")
	assert.Equal(t, "Zoe!\n", c.run(`echo $name`))

	require.NoError(t, c.Type(t.Context(), "echo last; exit 7\r"))
	assert.Equal(t, 7, c.exitStatus())
	assert.Contains(t, c.text(), "\nlast\n")
	require.ErrorIs(t, c.Type(t.Context(), "x"), targethost.ErrNotFound)
	assert.NoError(t, c.Close())
}

func TestShellReadsTheProfile(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{})
	const profile = `PATH=$PATH:/from/profile PAGER=less HISTFILE=~/history; cd /
PROMPT_COMMAND='history -a; PS1="mine> "'; alias sudo='sudo ' export=false; set -u`
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), ".profile"), []byte(profile), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(server.Dir(), "work"), 0o700))
	config := server.Config()
	config.Workdir = "work"
	c := openConsole(t, connect(t, config))
	assert.Equal(t, "mine> ", c.run("")+c.text()[1:])
	assert.Equal(t, "/from/profile cat work\n", c.run(`echo ${PATH##*:} $PAGER ${PWD##*/}`))
	assert.Empty(t, c.run("env | grep ^_hl"))

	for line, want := range map[string]int{"true": 0, "(exit 42)": 42, "no-such-tool": 127} {
		c.run(line)
		status, ok := c.LastStatus()
		assert.True(t, ok)
		assert.Equal(t, want, status, line)
	}
	require.NoError(t, c.Type(t.Context(), "exit\r"))
	c.exitStatus()
	assert.NoFileExists(t, filepath.Join(server.Dir(), "history"))
}

func TestShellOpensOnACommand(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{})
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), ".profile"), []byte("greeting=hi"), 0o600))
	link := connect(t, server.Config())
	padding := "# " + strings.Repeat("é'", 2000) + "\n"
	c := startConsole(t, link, targethost.Terminal{Command: padding + `read -p 'Name: ' n; echo "$greeting $n!"; exit 5`})
	c.await("the question", func() bool { return c.text() == "Name: " })
	require.NoError(t, c.Type(t.Context(), "Zoe\r"))
	assert.Equal(t, 5, c.exitStatus())
	assert.Equal(t, "Name: Zoe\nhi Zoe!\n", c.text())

	c = startConsole(t, link, targethost.Terminal{Command: "sh -c 'echo up; exec sleep 60'; echo next"})
	c.await("the start", func() bool { return c.text() == "up\n" })
	require.NoError(t, c.Type(t.Context(), "\x03"))
	assert.Equal(t, 130, c.exitStatus())
	assert.NotContains(t, c.text(), "next")

	_, err := link.Shell(t.Context(), targethost.Terminal{Command: padding + padding})
	assert.ErrorIs(t, err, targethost.ErrTooLarge)
}

func TestOpeningAShellIsOneRequest(t *testing.T) {
	t.Parallel()
	// The login shell notes what it was asked for, as a forced command might.
	const forced = `echo "$# ${2%% *}" >>~/requests; printf 'Sure? '; [ $# = 0 ] && read answer; echo "% Unknown $answer"`
	open := func(kind targethost.ShellKind, terminal targethost.Terminal) (requests string, err error) {
		server := serve(t, hosttest.Options{Shell: loginShell(t, forced)})
		config := server.Config()
		config.Shell = kind
		link := connect(t, config)
		shell, err := link.Shell(t.Context(), terminal)
		if err == nil {
			_ = shell.Type(t.Context(), "yes\r") // it may have ended
			_, err = shell.Wait()
		}
		require.NoError(t, link.Close())
		noted, _ := os.ReadFile(filepath.Join(server.Dir(), "requests"))
		return string(noted), err
	}
	requests, err := open(targethost.ShellPOSIX, targethost.Terminal{})
	require.ErrorContains(t, err, "% Unknown")
	assert.Equal(t, 1, strings.Count(requests, "\n"))

	for command, want := range map[string]string{"": "0 \n", "show version": "2 show\n"} {
		requests, err = open(targethost.ShellRaw, targethost.Terminal{Command: command})
		require.NoError(t, err)
		assert.Equal(t, want, requests)
	}
	for _, kind := range []targethost.ShellKind{targethost.ShellRaw, targethost.ShellSFTP} {
		requests, err = open(kind, targethost.Terminal{Sudo: kind == targethost.ShellRaw})
		require.ErrorIs(t, err, targethost.ErrUnsupported)
		assert.Empty(t, requests)
	}
}

func TestShellTakesPastedText(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs a recent bash, and Linux's limit on a line")
	}
	c := openConsole(t, connect(t, serve(t, hosttest.Options{}).Config()))
	c.run("cat >Makefile <<EOF\nall:\ta\t1\n\t\té\t\nEOF")
	assert.Equal(t, "all:\ta\t1\n\t\té\t\n", c.run("cat Makef\t"), "the last tab completes")

	long := strings.Repeat("x", 5000)
	assert.Equal(t, "5001\n", c.run("echo "+long+" | wc -c"))
	c.enter("printf 'Text: '; wc -c", "\nText: ")
	require.ErrorIs(t, c.Type(t.Context(), long+"\r"), targethost.ErrTooLarge)
	assert.Contains(t, c.run(long[:4095]+"\r\x04"), "4096\n")
}

func TestShellEndsItsProcesses(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	server := serve(t, hosttest.Options{})
	witness := connect(t, server.Config())
	for name, end := range map[string]func(*targethost.Link, *console) error{
		"Close":      func(_ *targethost.Link, c *console) error { return c.Close() },
		"Link.Close": func(link *targethost.Link, _ *console) error { return link.Close() },
		"exit":       func(_ *targethost.Link, c *console) error { return c.Type(t.Context(), "exit\r") },
	} {
		link := connect(t, server.Config())
		c := openConsole(t, link)
		c.run(`sleep 7301 & (trap '' HUP; sleep 7301 &)`)
		c.await("both children", func() bool { return living(t, witness, "7301") == "2" })
		require.NoError(t, end(link, c), name)
		_, err := c.Wait()
		require.NoError(t, err, name)
		assert.Equal(t, "0", living(t, witness, "7301"), name)
	}
}

func TestShellTypesNoPasswordForAnImitation(t *testing.T) {
	t.Parallel()
	c := openConsole(t, connect(t, serve(t, hosttest.Options{}).Config()))
	require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoNotAsking)
	c.enter(`stty -echo; printf '[sudo] password: '; read x; stty echo`, "password: ")
	require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoNotAsking)
	require.NoError(t, c.Type(t.Context(), "mine\r"))
	c.await("the prompt", c.AtPrompt)
	assert.Equal(t, "mine\n", c.run("echo $x"))
}

func TestShellSaysThatItWasLost(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{})
	link := connect(t, server.Config())
	c := openConsole(t, link)
	server.DropConnections()
	_, err := c.Wait()
	require.ErrorIs(t, err, targethost.ErrLinkLost)
	require.ErrorIs(t, c.Type(t.Context(), "x"), targethost.ErrLinkLost)
	assert.False(t, c.AtPrompt())
}

func TestLostShellEndsItsProcesses(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	for seconds, serverNotices := range map[string]bool{"7303": true, "7304": false} {
		config := serve(t, hosttest.Options{}).Config()
		wires := tapWires(t, &config)
		link := connect(t, config)
		c := openConsole(t, link)
		c.run(`(trap '' HUP; sleep ` + seconds + ` &)`)
		c.await("the child", func() bool { return living(t, link, seconds) == "1" })
		wire := <-wires
		wire.abandon()
		_, err := c.Wait()
		require.ErrorIs(t, err, targethost.ErrLinkLost)
		if serverNotices {
			require.NoError(t, wire.Close())
		} else {
			require.NoError(t, c.Close())
		}
		assert.Eventually(t, func() bool { return living(t, link, seconds) == "0" }, 20*time.Second, 200*time.Millisecond)
	}
}

func TestShellThatCannotStart(t *testing.T) {
	t.Parallel()
	config := serve(t, hosttest.Options{}).Config()
	config.Workdir = "absent"
	_, err := connect(t, config).Shell(t.Context(), targethost.Terminal{})
	require.ErrorIs(t, err, targethost.ErrNotFound)

	_, err = connect(t, serve(t, hosttest.Options{SFTPOnly: true}).Config()).Shell(t.Context(), targethost.Terminal{})
	assert.ErrorIs(t, err, targethost.ErrUnsupported)
}

func TestShellEndsWithItsOutput(t *testing.T) {
	t.Parallel()
	full := errors.New("full")
	reader, writer := io.Pipe()
	require.NoError(t, reader.CloseWithError(full))
	shell, err := connect(t, serve(t, hosttest.Options{}).Config()).Shell(t.Context(), targethost.Terminal{Output: writer})
	require.NoError(t, err)
	_, err = shell.Wait()
	assert.ErrorIs(t, err, full)
}

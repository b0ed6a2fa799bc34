//go:build lab

package targethost_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// sudoAsks ends sudo's prompt.
var sudoAsks = map[bool]string{false: "password for admin: ", true: "] Password: "}[lab.Newer()]

func TestLabShellOnEveryLoginShell(t *testing.T) {
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
		for _, account := range []string{"admin", "noisy", "fishy", "cshy", "zshy", "busy", "root"} {
			t.Run(fmt.Sprint(account, port), func(t *testing.T) {
				config := lab.Config(t, lab.Host{Account: account, Port: port})
				config.Workdir = "/etc"
				c := openConsole(t, connect(t, config))
				assert.Equal(t, "/etc "+account+" it's!\n", c.run(`[ -t 0 ] && echo $PWD $USER "it's!"`))
				c.run(`PS1='mine> '`)
				require.NoError(t, c.Type(t.Context(), "exit 3\r"))
				status, err := c.Wait()
				require.NoError(t, err)
				assert.Equal(t, 3, status)
				assert.NoError(t, c.Close())
			})
		}
	}
}

func TestLabShellAnswersSudoAndEndsItsCommands(t *testing.T) {
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear, lab.OneSession} {
		t.Run(fmt.Sprint(port), func(t *testing.T) {
			link := connect(t, lab.Config(t, lab.Host{Port: port}))
			c := openConsole(t, link)
			for _, line := range []string{"sudo -k id -un", "sudo -k id -un | cat", "sh -c 'sudo -k id -un; true'", `echo "$(sudo id -un)"`} {
				c.enter(line, sudoAsks)
				require.NoError(t, c.Type(t.Context(), "junk"))
				require.NoError(t, c.TypeSudoPassword(t.Context()), line)
				require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoNotAsking, "only once")
				c.await("the prompt", c.AtPrompt)
				assert.Contains(t, c.text(), "\nroot\n")
			}

			c.run(`sudo sh -c 'trap "" HUP TERM; sleep 7302' &>/dev/null &`)
			c.enter(`sudo sh -c 'trap "" HUP TERM; sleep 7302 & echo up; sleep 7302'`, "\nup\n")
			c.await("all three", func() bool { return living(t, link, "7302") == "3" })
			require.NoError(t, c.Close())
			assert.Equal(t, "0", living(t, link, "7302"))
		})
	}
}

func TestLabShellRefusesWhatOnlyLooksLikeSudo(t *testing.T) {
	const ask = `-c 'read -sp "[sudo] password for admin: " x; echo "got <$x>"'`
	c := openConsole(t, connect(t, lab.Config(t, lab.Host{})))
	c.run(`d=$(mktemp -d); cp /bin/bash $d/sudo`)
	c.enter("sudo -v", sudoAsks)
	require.NoError(t, c.TypeSudoPassword(t.Context()))
	c.await("the prompt", c.AtPrompt)

	for _, program := range []string{"bash", "$d/sudo", "sudo bash", "sudo $d/sudo"} {
		c.enter(program+" "+ask, "\n[sudo] password for admin: ")
		require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoNotAsking, program)
		require.NoError(t, c.Type(t.Context(), "\r"))
		c.await("the prompt", c.AtPrompt)
		assert.Contains(t, c.text(), "got <>", program)
	}

	c.run(`rm -r $d`)

	c.enter("cat | sudo -k true", sudoAsks)
	require.ErrorContains(t, c.TypeSudoPassword(t.Context()), "another program")
	require.NoError(t, c.Close()) // as cat may take any key that is meant for sudo
}

func (c *console) interrupt() {
	c.t.Helper()
	require.NoError(c.t, c.Type(c.t.Context(), "\x03"))
	c.await("the prompt", c.AtPrompt)
}

// withSudoers adds rules for the length of a test.
func withSudoers(t *testing.T, rules string) {
	t.Helper()
	asRoot(t, "echo '"+rules+"' >/etc/sudoers.d/zz-shell", "rm /etc/sudoers.d/zz-shell")
}

// asRoot changes the server for the length of a test.
func asRoot(t *testing.T, change, undo string) {
	t.Helper()
	root := connect(t, lab.Config(t, lab.Host{Account: "root"}))
	require.Zero(t, run(t, root, targethost.Command{Line: change}).Status)
	t.Cleanup(func() {
		_, err := root.Run(context.WithoutCancel(t.Context()), targethost.Command{Line: undo})
		assert.NoError(t, err)
	})
}

func TestLabShellTriesAWrongPasswordOnce(t *testing.T) {
	if !lab.Newer() {
		withSudoers(t, `Defaults badpass_message="Nope", authfail_message="Bye"`)
	}
	for _, interrupt := range []bool{false, true} {
		link := withSudoPassword(t, "admin", "not-the-password")
		c := openConsole(t, link)
		c.enter("sudo -k true", sudoAsks)
		require.NoError(t, c.TypeSudoPassword(t.Context()))
		c.await("a second prompt", func() bool { return strings.Count(c.text(), strings.TrimSpace(sudoAsks)) == 2 })
		if interrupt {
			c.interrupt()
			c.enter("sudo true", sudoAsks)
		}
		require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoPasswordWrong)
		require.NoError(t, c.Close())
		_, err := link.Shell(t.Context(), targethost.Terminal{Sudo: true})
		require.ErrorIs(t, err, targethost.ErrSudoPasswordWrong)
	}
}

func TestLabShellTakesASecondSudoForNoRefusal(t *testing.T) {
	c := openConsole(t, connect(t, lab.Config(t, lab.Host{})))
	c.enter("sudo -k true; sudo -k id -un", sudoAsks)
	require.NoError(t, c.TypeSudoPassword(t.Context()))
	c.await("a second prompt", func() bool { return strings.Count(c.text(), strings.TrimSpace(sudoAsks)) == 2 })
	require.NoError(t, c.TypeSudoPassword(t.Context()))
	c.await("the answer", func() bool { return strings.Contains(c.text(), "\nroot\n") })
}

func TestLabShellWithoutASudoPassword(t *testing.T) {
	link := withSudoPassword(t, "admin", "")
	c := openConsole(t, link)
	c.enter("sudo -k true", sudoAsks)
	require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoPasswordNeeded)
	_, err := link.Shell(t.Context(), targethost.Terminal{Sudo: true})
	require.ErrorIs(t, err, targethost.ErrSudoPasswordNeeded)
}

func TestLabShellHasTheEnvironmentOfSSH(t *testing.T) {
	asRoot(t, `cd /home
		echo 'export FROM=login' | tee -a busy/.profile >zshy/.zprofile; echo 'export RC=rc' | tee -a admin/.bashrc >zshy/.zshrc
		echo 'export FROM=login' >>admin/.profile; echo 'export RC=rc' >>busy/.profile
		echo 'setenv FROM login' >cshy/.login; echo 'setenv RC rc' >cshy/.cshrc
		printf '%s\n' 'status is-login; and set -gx FROM login' 'status is-interactive; and set -gx RC rc' >/etc/fish/conf.d/t.fish`,
		`cd /home; rm zshy/.zprofile cshy/.login cshy/.cshrc /etc/fish/conf.d/t.fish; : >zshy/.zshrc
		sed -i '/^export \(FROM\|RC\)=/d' admin/.profile admin/.bashrc busy/.profile`)
	for _, account := range []string{"admin", "fishy", "cshy", "zshy", "busy"} {
		link := connect(t, lab.Config(t, lab.Host{Account: account}))
		assert.Equal(t, "login rc\n", openConsole(t, link).run("echo $FROM $RC"), account)
		c := startConsole(t, link, targethost.Terminal{Command: "echo $FROM $RC"})
		assert.Zero(t, c.exitStatus())
		assert.Equal(t, "login rc\n", c.text(), account)
	}
}

func TestLabShellAsAnotherAccount(t *testing.T) {
	for _, c := range []struct {
		host     lab.Host
		terminal targethost.Terminal
		want     string
	}{
		{lab.Host{}, targethost.Terminal{Sudo: true}, "root /root /home/admin"},
		{lab.Host{Port: lab.Dropbear}, targethost.Terminal{User: "zshy"}, "zshy /home/zshy /home/zshy"},
		{lab.Host{Account: "ttysudo", Far: true}, targethost.Terminal{Sudo: true}, "root /root /home/ttysudo"},
		{lab.Host{Account: "nopass"}, targethost.Terminal{User: "sftponly"}, "sftponly /home/sftponly /home/sftponly"},
		{lab.Host{Account: "root"}, targethost.Terminal{User: "plain"}, "plain /home/plain /home/plain"},
	} {
		t.Run(c.want, func(t *testing.T) {
			link := connect(t, lab.Config(t, c.host))
			shell := startConsole(t, link, c.terminal)
			shell.await("the prompt", shell.AtPrompt)
			assert.NotContains(t, shell.text(), "\n", "only the prompt is shown")
			assert.Equal(t, c.want+"\n", shell.run("echo $(id -un) ~ $PWD"))
			shell.run(`(trap '' HUP; sleep 7305 &)`)
			for line := range strings.Lines(run(t, link, targethost.Command{Line: "ps -eww -o tty,args | grep ^pts"}).Stdout) {
				assert.Less(t, len(line), 250, line)
			}
			require.NoError(t, shell.Close())
			assert.Equal(t, "0", living(t, link, "7305"))

			c.terminal.Command = "id -un; exit 4"
			shell = startConsole(t, link, c.terminal)
			assert.Equal(t, 4, shell.exitStatus())
			assert.Equal(t, strings.Fields(c.want)[0]+"\n", shell.text())
		})
	}
	_, err := connect(t, lab.Config(t, lab.Host{Account: "plain"})).Shell(t.Context(), targethost.Terminal{Sudo: true})
	require.ErrorIs(t, err, targethost.ErrSudoNotAllowed)
	_, err = connect(t, lab.Config(t, lab.Host{})).Shell(t.Context(), targethost.Terminal{User: "no-such-user"})
	require.ErrorContains(t, err, "no-such-user")
}

func TestLabSudoInAShellKeepsPagersOffWhereItMay(t *testing.T) {
	c := openConsole(t, connect(t, lab.Config(t, lab.Host{})))
	c.enter("sudo -u plain printenv PAGER TERM", sudoAsks)
	require.NoError(t, c.TypeSudoPassword(t.Context()))
	c.await("the prompt", c.AtPrompt)
	assert.Contains(t, c.text(), "\ncat\nxterm\n")
	assert.Equal(t, "cat\n", c.run("sudo -i printenv GIT_PAGER"))
	assert.Empty(t, c.run("sudo -v; sudo -k"))

	for _, rule := range []string{"NOPASSWD: /usr/bin/id", "NOPASSWD: NOSETENV: ALL"} {
		t.Run(rule, func(t *testing.T) {
			withSudoers(t, "admin,plain ALL=(ALL) "+rule)
			for _, account := range []string{"admin", "plain"} {
				c := openConsole(t, connect(t, lab.Config(t, lab.Host{Account: account})))
				assert.Equal(t, "root\n", c.run("sudo id -un"), account)
			}
		})
	}
}

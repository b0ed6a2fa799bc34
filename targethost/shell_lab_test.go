//go:build lab

package targethost_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

const sudoAsks = "password for admin: "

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
	defer c.run(`rm -r $d`)
	c.enter("sudo -v", sudoAsks)
	require.NoError(t, c.TypeSudoPassword(t.Context()))
	c.await("the prompt", c.AtPrompt)

	for _, program := range []string{"bash", "$d/sudo", "sudo bash", "sudo $d/sudo"} {
		c.enter(program+" "+ask, "\n[sudo] "+sudoAsks)
		require.ErrorIs(t, c.TypeSudoPassword(t.Context()), targethost.ErrSudoNotAsking, program)
		require.NoError(t, c.Type(t.Context(), "\r"))
		c.await("the prompt", c.AtPrompt)
		assert.Contains(t, c.text(), "got <>", program)
	}

	c.enter("cat | sudo -k true", sudoAsks)
	require.ErrorContains(t, c.TypeSudoPassword(t.Context()), "another program")
	c.run("\x03")
}

func TestLabShellTriesAWrongPasswordOnce(t *testing.T) {
	for password, want := range map[string]error{"not-the-password": targethost.ErrSudoPasswordWrong, "": targethost.ErrSudoPasswordNeeded} {
		config := lab.Config(t, lab.Host{})
		signIn := config.SignIn.(targethost.SignIn)
		signIn.SudoPassword = mask.NewSecret(signIn.SudoPassword.Name, password)
		config.SignIn = signIn
		c := openConsole(t, connect(t, config))
		c.enter("sudo -k true", sudoAsks)
		if password != "" {
			require.NoError(t, c.TypeSudoPassword(t.Context()))
			c.await("a second prompt", func() bool { return strings.Count(c.text(), sudoAsks) == 2 })
		}
		require.ErrorIs(t, c.TypeSudoPassword(t.Context()), want)
		require.NoError(t, c.Close())
	}
}

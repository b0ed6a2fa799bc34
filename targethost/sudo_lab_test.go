//go:build lab

package targethost_test

import (
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func withSudoPassword(t *testing.T, account, password string) *targethost.Link {
	t.Helper()
	config := lab.Config(t, lab.Host{Account: account})
	signIn, err := config.SignIn.Load(t.Context())
	require.NoError(t, err)
	signIn.SudoPassword = mask.NewSecret(signIn.SudoPassword.Name, password)
	config.SignIn = signIn
	return connect(t, config)
}

func TestLabSudoRefusals(t *testing.T) {
	asRoot := targethost.Command{Line: "id", Sudo: true}
	_, err := withSudoPassword(t, "admin", "").Run(t.Context(), asRoot)
	require.ErrorIs(t, err, targethost.ErrSudoPasswordNeeded)
	_, err = connect(t, lab.Config(t, lab.Host{Account: "plain"})).Run(t.Context(), asRoot)
	require.ErrorIs(t, err, targethost.ErrSudoNotAllowed)

	got := run(t, withSudoPassword(t, "nopass", "never sent"), targethost.Command{Line: "cat", Sudo: true, Stdin: strings.NewReader("")})
	assert.Equal(t, result{}, got)
}

func TestLabWrongSudoPasswordIsTriedOnce(t *testing.T) {
	account := sudoer(t, "NAME ALL=(ALL) ALL")
	tries := countPasswords(t, account)
	link := withSudoPassword(t, account, "not the password")
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			_, err := link.Run(t.Context(), targethost.Command{Line: "id", Sudo: true})
			assert.ErrorIs(t, err, targethost.ErrSudoPasswordWrong)
		})
	}
	calls.Wait()
	lab.Root(t, "while pgrep -U "+account+" -x sudo >/dev/null; do sleep .05; done")
	assert.Equal(t, 1, tries())
}

// countPasswords has PAM count the passwords that sudo is given for account.
func countPasswords(t *testing.T, account string) (count func() int) {
	t.Helper()
	lab.Root(t, strings.ReplaceAll(`printf '#!/bin/sh\n[ $PAM_USER != NAME ] || [ -z "$(head -c 1)" ] || echo >>/var/log/NAME\n' >/run/NAME
		touch /var/log/NAME; chmod 666 /var/log/NAME
		sed -i '1i auth optional pam_exec.so expose_authtok /bin/sh /run/NAME' /etc/pam.d/sudo`, "NAME", account))
	t.Cleanup(func() { lab.Root(t, "sed -i /"+account+"/d /etc/pam.d/sudo") })
	return func() int { return len(lab.Root(t, "cat /var/log/"+account)) }
}

// sudoer makes an account with the given lines of sudoers, in which NAME stands for it.
func sudoer(t *testing.T, sudoers string) string {
	t.Helper()
	name := "u" + strings.ToLower(rand.Text()[:8])
	lab.Root(t, strings.ReplaceAll(`useradd -m -s /bin/bash -p "$(getent shadow admin | cut -d: -f2)" NAME
		cp -r ~admin/.ssh ~NAME; chown -R NAME ~NAME
		echo 'export LANG=C.UTF-8 LANGUAGE=de' >~NAME/.bashrc
		echo '`+sudoers+`' >/etc/sudoers.d/NAME`, "NAME", name))
	t.Cleanup(func() { lab.Root(t, "rm /etc/sudoers.d/"+name+"; userdel -rf "+name) })
	return name
}

func TestLabSudoSettings(t *testing.T) {
	asRoot := targethost.Command{Line: `id -un; echo "${LC_ALL-unset}"; cat`, Sudo: true}
	for _, defaults := range []string{"lecture=always", "passwd_tries=1", "passwd_tries=1,requiretty,lecture=always", "insults,pwfeedback", "!env_reset", "log_output"} {
		account := sudoer(t, "NAME ALL=(ALL) ALL\nDefaults:NAME "+defaults)
		t.Run(defaults, func(t *testing.T) {
			t.Parallel()
			command := asRoot
			command.Stdin = strings.NewReader("input")
			assert.Equal(t, result{Stdout: "root\nunset\ninput"}, run(t, connect(t, lab.Config(t, lab.Host{Account: account})), command))
			_, err := withSudoPassword(t, account, "not the password").Run(t.Context(), asRoot)
			require.ErrorIs(t, err, targethost.ErrSudoPasswordWrong)
			_, err = withSudoPassword(t, account, "").Run(t.Context(), asRoot)
			require.ErrorIs(t, err, targethost.ErrSudoPasswordNeeded)
		})
	}
}

func TestLabSudoForSomeCommandsOnly(t *testing.T) {
	for _, sudoers := range []string{
		"NAME ALL=(ALL) /usr/bin/id -un, /usr/bin/wc -c",
		"NAME ALL=(ALL) NOPASSWD: /usr/bin/id -un, /usr/bin/wc -c",
		"NAME ALL=(ALL) NOPASSWD: /usr/bin/id -un, PASSWD: /usr/bin/wc -c\nDefaults:NAME timestamp_timeout=0,lecture=always",
	} {
		link := connect(t, lab.Config(t, lab.Host{Account: sudoer(t, sudoers)}))
		assert.Equal(t, result{Stdout: "root\n"}, run(t, link, targethost.Command{Line: "id '-un'", Sudo: true}), sudoers)
		assert.Equal(t, result{Stdout: "plain\n"}, run(t, link, targethost.Command{Line: "id -un", User: "plain"}), sudoers)
		got := run(t, link, targethost.Command{Line: "wc -c", Sudo: true, Stdin: strings.NewReader("input")})
		assert.Equal(t, result{Stdout: "5\n"}, got, sudoers)
		for _, command := range []targethost.Command{{Line: "id"}, {Line: "id -un | cat"}, {Line: "id -un", Env: map[string]string{"A": "b"}}} {
			command.Sudo = true
			err := testkit.ErrorOf(link.Run(t.Context(), command))
			require.ErrorIs(t, err, targethost.ErrSudoNotAllowed, sudoers)
			assert.NotContains(t, err.Error(), "_hl")
		}
	}
	link := withSudoPassword(t, sudoer(t, "NAME ALL=(ALL) NOPASSWD: /usr/bin/id"), "")
	assert.Equal(t, result{Stdout: "root\n"}, run(t, link, targethost.Command{Line: "id -un", Sudo: true}))
	require.ErrorIs(t, testkit.ErrorOf(link.Run(t.Context(), targethost.Command{Line: "pwd", Sudo: true})), targethost.ErrSudoNotAllowed)
}

func TestLabSudosLogShowsTheLineAndNoValue(t *testing.T) {
	for _, sudoers := range []string{"NAME ALL=(ALL) ALL", "NAME ALL=(ALL) /usr/bin/sh", "NAME ALL=(ALL) /usr/bin/sh\nDefaults:NAME env_keep=TZ"} {
		account := sudoer(t, sudoers+"\nDefaults:NAME logfile=/var/log/NAME,loglinelen=0")
		link := connect(t, lab.Config(t, lab.Host{Account: account}))
		for range 3 {
			got := run(t, link, targethost.Command{Line: "echo $TOKEN $PS2| cat", Env: map[string]string{"TOKEN": "hush"}, Sudo: true})
			assert.Equal(t, result{Stdout: "hush\n"}, got, sudoers)
		}
		log := lab.Root(t, "cat /var/log/"+account)
		last := lab.Root(t, "tail -n 1 /var/log/"+account)
		assert.Contains(t, last, "hostlink: echo $TOKEN $PS2| cat", sudoers)
		assert.Less(t, len(last), 300, last)
		assert.NotContains(t, log, "hush")
	}
}

func TestLabSudosTimestampServesOnlyCallsWithSudo(t *testing.T) {
	for defaults, wantPrompts := range map[string]int{"lecture=never": 2, "timestamp_type=global": 6, "!tty_tickets": 6, "timestamp_timeout=0": 6} {
		if lab.Newer() && (defaults == "timestamp_type=global" || defaults == "!tty_tickets") {
			continue // sudo-rs has no timestamp for a whole account
		}
		account := sudoer(t, "NAME ALL=(ALL) ALL\nDefaults:NAME "+defaults)
		prompts := countPasswords(t, account)
		link := connect(t, lab.Config(t, lab.Host{Account: account}))
		for range 6 {
			got := run(t, link, targethost.Command{Line: "id -un; cat", Sudo: true, Stdin: strings.NewReader("in")})
			assert.Equal(t, result{Stdout: "root\nin"}, got, defaults)
			assert.Equal(t, 1, run(t, link, targethost.Command{Line: "sudo -n true"}).Status, defaults)
		}
		assert.Equal(t, wantPrompts, prompts(), defaults)
	}
}

func TestLabWaitingShellTakesNoLineFromAnotherCall(t *testing.T) {
	account := sudoer(t, "NAME ALL=(ALL) ALL")
	link := connect(t, lab.Config(t, lab.Host{Account: account}))
	// A call writes to the input of each of the account's shells, with the one key that it can find.
	const intrude = `for pid in $(pgrep -U $USER -x bash); do
		key=$(tr '\0' '\n' </proc/$pid/environ | grep -o '_hl_key=[A-Z0-9]*' | cut -d= -f2)
		[ $pid != $PPID ] && [ -p /proc/$pid/fd/0 ] && printf '%s 19\nsudo -n touch root\n' "${key:-none}" >/proc/$pid/fd/0 && echo $pid
	done`
	// Shells begin to wait in the background, so the first try may find none.
	for tries, found := 0, ""; found == ""; tries++ {
		require.Less(t, tries, 50, "no shell waits")
		for range 3 {
			run(t, link, targethost.Command{Line: "true", Sudo: true})
		}
		found = run(t, link, targethost.Command{Line: intrude}).Stdout
	}
	assert.Equal(t, result{Stdout: "root\n"}, run(t, link, targethost.Command{Line: "id -un; test ! -e root", Sudo: true}))
}

func TestLabInputThatACommandLeavesUnreadGoesNowhere(t *testing.T) {
	link := connect(t, lab.Config(t, lab.Host{}))
	for range 3 {
		for _, input := range []io.Reader{strings.NewReader(strings.Repeat("x\n", 100_000)), strings.NewReader("x"), io.MultiReader()} {
			assert.Equal(t, result{Stdout: "a\n"}, run(t, link, targethost.Command{Line: "echo a", Sudo: true, Stdin: input}))
			assert.Equal(t, result{}, run(t, link, targethost.Command{Line: "cat", Sudo: true}))
		}
	}
}

func TestLabUser(t *testing.T) {
	onEach(t, []string{"admin", "root", "ttysudo"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		const line = `echo $(id -un) "$HOME" "$PWD"`
		for dir, want := range map[string]string{"": "/home/plain", "~/.ssh": "/home/plain/.ssh", ".ssh": "/home/plain/.ssh", "/": "/"} {
			assert.Equal(t, result{Stdout: "plain /home/plain " + want + "\n"}, run(t, link, targethost.Command{Line: line, User: "plain", Dir: dir}))
		}
		assert.Equal(t, result{Stdout: "nobody /nonexistent /\n"}, run(t, link, targethost.Command{Line: line, User: "nobody"}))
		require.ErrorIs(t, testkit.ErrorOf(link.Run(t.Context(), targethost.Command{Line: line, User: "no-one"})), targethost.ErrNotFound)
	})
}

func TestLabRootNeedsNoSudoToRunAsAUser(t *testing.T) {
	account := sudoer(t, "")
	lab.Root(t, strings.ReplaceAll(`mkdir ~NAME/bin; for p in sh bash cat id setpriv true; do ln -s $(which $p) ~NAME/bin; done
		echo 'PATH=~/bin' >~NAME/.bashrc; chown -R root ~NAME
		useradd -o -u 0 -d ~NAME -s /bin/bash -p '*' NAME-root`, "NAME", account))
	t.Cleanup(func() { lab.Root(t, "userdel -f "+account+"-root") })
	link := connect(t, lab.Config(t, lab.Host{Account: account + "-root"}))
	require.Equal(t, 1, run(t, link, targethost.Command{Line: "command -v sudo"}).Status)
	for range 2 {
		got := run(t, link, targethost.Command{Line: `echo $(id -un; id -Gn) "$HOME" "$PWD"; cat`, User: "plain", Stdin: strings.NewReader("in")})
		assert.Equal(t, result{Stdout: "plain plain /home/plain /home/plain\nin"}, got)
	}
}

func TestLabDoas(t *testing.T) {
	account := sudoer(t, "")
	lab.Root(t, strings.ReplaceAll(`mkdir ~NAME/bin; for p in sh bash cat id doas setsid; do ln -s $(command -v $p) ~NAME/bin; done
		chmod 755 ~NAME; echo 'PATH=~/bin' >~NAME/.bashrc; echo 'permit NAME' >/etc/doas.conf`, "NAME", account))
	link := connect(t, lab.Config(t, lab.Host{Account: account}))
	_, err := link.Run(t.Context(), targethost.Command{Line: "id", Sudo: true})
	require.ErrorIs(t, err, targethost.ErrSudoNotAllowed)
	require.ErrorContains(t, err, "has doas")

	lab.Root(t, "echo 'permit nopass "+account+"' >/etc/doas.conf")
	for user, command := range map[string]targethost.Command{"root": {Sudo: true}, "plain": {User: "plain"}} {
		command.Line, command.Stdin = "id -un; cat", strings.NewReader("in")
		assert.Equal(t, result{Stdout: user + "\nin"}, run(t, link, command))
	}
}

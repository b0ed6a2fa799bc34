//go:build lab

package targethost_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// onEach runs test for each account on both kinds of server.
func onEach(t *testing.T, accounts []string, test func(t *testing.T, link *targethost.Link, account string)) {
	t.Helper()
	for server, port := range map[string]uint16{"openssh": uint16(lab.OpenSSH), "dropbear": uint16(lab.Dropbear)} {
		for _, account := range accounts {
			t.Run(server+"/"+account, func(t *testing.T) {
				t.Parallel()
				config := lab.Config(t, lab.Host{Account: account})
				config.Address.Port = port
				test(t, connect(t, config), account)
			})
		}
	}
}

// sleeper returns a sleep command that no other process has.
func sleeper() string {
	var digits [4]byte
	_, _ = rand.Read(digits[:])
	return fmt.Sprintf("sleep 600.%d%d%d%d", digits[0], digits[1], digits[2], digits[3])
}

func countOnServer(t *testing.T, line string) string {
	t.Helper()
	return strings.TrimSpace(lab.Root(t, "pgrep -cfx '"+line+"' || true"))
}

func TestLabEveryLoginShellGivesTheSameResult(t *testing.T) {
	accounts := []string{"admin", "noisy", "fishy", "cshy", "zshy", "busy", "root", "nopass", "ttysudo"}
	onEach(t, accounts, func(t *testing.T, link *targethost.Link, account string) {
		t.Helper()
		for _, sudo := range []bool{false, true} {
			user := map[bool]string{false: account, true: "root"}[sudo]
			got := run(t, link, targethost.Command{
				Line:  "a=(x y); printf '%s|' \"${a[1]}\" 'it'\\''s $HOME! \\n \"é\" 100%' \"$V\" \"$PWD\" $#\nid -un; cat; printf 'e\\377' >&2; exit 3",
				Env:   map[string]string{"V": "one\n'two' $x"},
				Stdin: strings.NewReader("in\x00\xf8"),
				Dir:   "~/.ssh",
				Sudo:  sudo,
			})
			home := strings.Replace("/home/"+account, "/home/root", "/root", 1)
			want := "y|it's $HOME! \\n \"é\" 100%|one\n'two' $x|" + home + "/.ssh|0|" + user + "\nin\x00\xf8"
			assert.Equal(t, result{3, want, "e\xff"}, got)
		}
	})
}

func TestLabLongLines(t *testing.T) {
	onEach(t, []string{"admin", "busy"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		for _, size := range []int{7000, 9000, 60_000, 140_000, 2_000_000} {
			text := strings.Repeat("x'!\n", size/4)
			got := run(t, link, targethost.Command{Line: "wc -c <<'END'\n" + text + "END\ncat", Stdin: strings.NewReader("input"), Sudo: size == 9000})
			assert.Equal(t, result{0, fmt.Sprintf("%d\ninput", size), ""}, got)
		}
	})
}

func TestLabStoppingEndsAllChildren(t *testing.T) {
	onEach(t, []string{"admin", "root", "ttysudo", "fishy"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		for _, command := range []targethost.Command{{}, {Sudo: true}, {Supervised: true}} {
			sleep, other := sleeper(), sleeper()
			_, err := link.Start(t.Context(), targethost.Command{Line: other})
			require.NoError(t, err)

			command.Line = fmt.Sprintf("%s & timeout 700 %[1]s & (trap '' TERM; echo ready; %[1]s) & wait", sleep)
			ctx, cancel := context.WithCancel(t.Context())
			process, lines := start(ctx, t, link, command)
			assert.Equal(t, "ready", lines())
			cancel()
			_, err = process.Wait()
			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, "0", countOnServer(t, sleep))
			assert.Equal(t, "1", countOnServer(t, other))
		}
	})
}

func TestLabStoppingReachesAChildOfTheCommandsOwnSudo(t *testing.T) {
	link, sleep := connect(t, lab.Config(t, lab.Host{Account: "nopass"})), sleeper()
	ctx, cancel := context.WithCancel(t.Context())
	process, lines := start(ctx, t, link, targethost.Command{Line: "sudo sh -c 'trap \"\" TERM; echo ready; " + sleep + "'"})
	lines()
	cancel()
	_, err := process.Wait()
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "0", countOnServer(t, sleep))
}

func TestLabBackgroundChildDoesNotHoldTheCall(t *testing.T) {
	onEach(t, []string{"admin"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		sleep := sleeper()
		got := run(t, link, targethost.Command{Line: sleep + " & seq 100000"})
		assert.True(t, strings.HasSuffix(got.Stdout, "\n99999\n100000\n"))
		assert.Equal(t, "1", countOnServer(t, sleep))
		lab.Root(t, "pkill -fx '"+sleep+"'")
	})
}

func TestLabManyCallsAtOnce(t *testing.T) {
	for _, host := range []lab.Host{{Account: "admin"}, {Account: "admin", Port: lab.OneSession}, {Account: "admin", Port: lab.Dropbear}} {
		link := connect(t, lab.Config(t, host))
		var calls sync.WaitGroup
		for i := range 40 {
			calls.Go(func() {
				var out bytes.Buffer
				_, err := link.Run(t.Context(), targethost.Command{Line: fmt.Sprint("echo ", i), Stdout: &out})
				if assert.NoError(t, err) {
					assert.Equal(t, fmt.Sprintln(i), out.String())
				}
			})
		}
		calls.Wait()
	}
}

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
	log := "/tmp/sudo-" + rand.Text()
	lab.Root(t, "echo 'Defaults:zshy logfile="+log+"' >/etc/sudoers.d/count")
	t.Cleanup(func() { lab.Root(t, "rm -f /etc/sudoers.d/count "+log) })
	link := withSudoPassword(t, "zshy", "not the password")
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			_, err := link.Run(t.Context(), targethost.Command{Line: "id", Sudo: true})
			assert.ErrorIs(t, err, targethost.ErrSudoPasswordWrong)
		})
	}
	calls.Wait()
	tries := lab.Root(t, "for i in $(seq 200); do pgrep -U zshy -x sudo >/dev/null || grep -s 'incorrect password' "+log+" && break; sleep .05; done")
	assert.Equal(t, 1, strings.Count(tries, "incorrect password"), tries)
	assert.Contains(t, tries, "1 incorrect password attempt")
}

func TestLabProcessListHoldsNoSecret(t *testing.T) {
	link, value := connect(t, lab.Config(t, lab.Host{Account: "admin"})), rand.Text()
	// ps also prints sudo's prompt and the wrapper, which must be taken for neither prompt nor mark.
	got := run(t, link, targethost.Command{
		Line: "ps axww; ps axww >&2; cat; echo last", Env: map[string]string{"TOKEN": value}, Sudo: true, Stdin: io.MultiReader(),
	})
	assert.Contains(t, got.Stdout, "sudo -k -S")
	assert.True(t, strings.HasSuffix(got.Stdout, "\nlast\n"))
	assert.NotContains(t, got.Stdout, value)
	assert.NotContains(t, got.Stdout, "Tr0ub4dor")
}

func TestLabSignalsReachASupervisedProgram(t *testing.T) {
	onEach(t, []string{"admin", "busy"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		process, lines := start(t.Context(), t, link, targethost.Command{
			Line:       `sh -c 'trap "echo hup" HUP; trap "exit 7" TERM; echo ready; while :; do sleep 1 & wait; done'`,
			Supervised: true,
		})
		assert.Equal(t, "ready", lines())
		require.NoError(t, process.Signal(t.Context(), "HUP"))
		assert.Equal(t, "hup", lines())
		require.NoError(t, process.Signal(t.Context(), "TERM"))
		status, err := process.Wait()
		require.NoError(t, err)
		assert.Equal(t, 7, status)
	})
}

func TestLabChildrenOfASupervisedCommandEndWithTheLink(t *testing.T) {
	onEach(t, []string{"admin"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		child, daemon := sleeper(), sleeper()
		run(t, link, targethost.Command{Line: child + " & setsid " + daemon + " &", Supervised: true})
		await := "for i in $(seq 100); do [ $(pgrep -cfx '%s') = %d ] && exit 0; sleep .1; done; exit 1"
		lab.Root(t, fmt.Sprintf(await, child, 1))
		lab.Root(t, fmt.Sprintf(await, daemon, 1))
		require.NoError(t, link.Close())
		lab.Root(t, fmt.Sprintf(await, child, 0))
		lab.Root(t, "pkill -fx '"+daemon+"'") // fails unless it lived on
	})
}

func TestLabSignIn(t *testing.T) {
	for want, host := range map[string]lab.Host{
		"key":                  {Account: "admin"},
		"password":             {Account: "admin", Password: true},
		"keyboard-interactive": {Account: "admin", Password: true, Port: lab.KeyboardInteractive},
	} {
		assert.Equal(t, want, connect(t, lab.Config(t, host)).Info().Method)
	}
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
	link := connect(t, lab.Config(t, lab.Host{Account: sudoer(t, "NAME ALL=(ALL) NOPASSWD: /usr/bin/id")}))
	for _, line := range []string{"id -un", "id -un #" + strings.Repeat("x", 20_000)} {
		_, err := link.Run(t.Context(), targethost.Command{Line: line, Sudo: true})
		require.ErrorIs(t, err, targethost.ErrSudoNotAllowed)
		assert.Contains(t, err.Error(), "only some commands")
	}
	assert.Equal(t, result{Stdout: "root\n"}, run(t, link, targethost.Command{Line: "sudo -n id -un"}))
}

func TestLabCancelAtAnyMomentOfTheStart(t *testing.T) {
	onEach(t, []string{"admin", "ttysudo"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		sleep := sleeper()
		for delay := 500 * time.Microsecond; delay < 400*time.Millisecond; delay *= 2 {
			for _, command := range []targethost.Command{{Sudo: true}, {Env: map[string]string{"A": "b"}}, {Supervised: true}} {
				command.Line = sleep + " & " + sleep
				ctx, cancel := context.WithTimeout(t.Context(), delay)
				_, err := link.Run(ctx, command)
				cancel()
				require.ErrorIs(t, err, context.DeadlineExceeded, "%v after %s", command, delay)
			}
		}
		assert.Equal(t, "0", countOnServer(t, sleep))
	})
}

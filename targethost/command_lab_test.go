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
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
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

// awaitOnServer fails the test unless commands succeed within 30 seconds.
func awaitOnServer(t *testing.T, commands string) {
	t.Helper()
	lab.Root(t, "for i in $(seq 300); do if "+commands+"; then exit 0; fi; sleep .1; done; exit 1")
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

// A short input travels inside the request, and a longer one after it.
func TestLabInputArrivesWholeOnEitherSideOfAPipesSize(t *testing.T) {
	for _, account := range []string{"admin", "busy"} {
		link := connect(t, lab.Config(t, lab.Host{Account: account}))
		for _, size := range []int{1, 1, 4096, 4097} {
			input := make([]byte, size)
			for i := range input {
				input[i] = byte(i + i>>8)
			}
			got := run(t, link, targethost.Command{Line: "cat; exit 3", Stdin: bytes.NewReader(input)})
			assert.Equal(t, result{Status: 3, Stdout: string(input)}, got)
			assert.Equal(t, result{}, run(t, link, targethost.Command{Line: "true", Stdin: bytes.NewReader(input)}))
		}
	}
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

func TestLabChildThatKeepsTheStreamsLivesOn(t *testing.T) {
	onEach(t, []string{"admin", "busy"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		dir := strings.TrimSpace(lab.Root(t, "d=$(mktemp -d -p /var/tmp); chmod 777 $d; echo $d"))
		commands := []targethost.Command{{}, {}, {Stdin: strings.NewReader("x")}, {Sudo: true}, {User: "plain"}}
		for i, command := range commands {
			var notes []targethost.Note
			command.OnNote = func(note targethost.Note) { notes = append(notes, note) }
			// It prints more than a pipe holds, during the run and after it.
			command.Line = fmt.Sprintf(`nohup sh -c 'for step in during after; do
				until [ -e %s/$step ]; do sleep .1; done; seq 100000 && seq 100000 >&2 && touch %[1]s/$step.%d; done' & seq 100000`, dir, i)
			got := run(t, link, command)
			assert.True(t, strings.HasSuffix(got.Stdout, "\n99999\n100000\n"))
			assert.Equal(t, []targethost.Note{targethost.NoteChildLeft}, notes)
		}
		awaitAll := func(step string) {
			awaitOnServer(t, fmt.Sprintf("touch %s/%s; [ $(ls %[1]s/%[2]s.* | wc -l) = %d ]", dir, step, len(commands)))
		}
		awaitAll("during")
		require.NoError(t, link.Close())
		awaitAll("after")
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

func TestLabProcessListShowsNeitherLineNorWrapper(t *testing.T) {
	onEach(t, []string{"admin", "fishy", "ttysudo"}, func(t *testing.T, link *targethost.Link, _ string) {
		t.Helper()
		word := rand.Text()
		for _, command := range []targethost.Command{
			{}, {}, {Env: map[string]string{"TOKEN": word}}, {Supervised: true}, {Sudo: true}, {Sudo: true}, {Sudo: true}, {User: "plain"},
		} {
			// The list also has sudo's prompt and our marks' tag, which must pass for neither.
			command.Line = "ps axww >&2; pgrep -f " + word + "; echo $? $$ >&2; cat; ps -o args= -s $(($(ps -o sid= -p $$)))"
			command.Stdin = io.MultiReader()
			got := run(t, link, command)
			assert.Contains(t, got.Stderr, "\n1 ", "pgrep finds nothing")
			assert.NotContains(t, got.Stderr, word)
			assert.NotContains(t, got.Stderr, "Tr0ub4dor")
			for process := range strings.Lines(got.Stdout) {
				assert.Less(t, len(process), 200, process)
			}
		}
		assert.Equal(t, result{Status: 1}, run(t, link, targethost.Command{Line: "pgrep -f ^sudo.*plain", User: "plain"}), "nor the user")
	})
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
		const count = "[ $(pgrep -cfx '%s') = %d ]"
		awaitOnServer(t, fmt.Sprintf(count, child, 1))
		awaitOnServer(t, fmt.Sprintf(count, daemon, 1))
		require.NoError(t, link.Close())
		awaitOnServer(t, fmt.Sprintf(count, child, 0))
		lab.Root(t, "pkill -fx '"+daemon+"'") // fails unless it lived on
	})
}

func TestLabJobWithSudoLeavesNoShell(t *testing.T) {
	account := sudoer(t, "NAME ALL=(ALL) NOPASSWD: ALL")
	link := connect(t, lab.Config(t, lab.Host{Account: account}))
	for range 4 {
		run(t, link, targethost.Command{Line: "true", Sudo: true, Supervised: true})
	}
	awaitOnServer(t, "[ $(pgrep -cU "+account+" -x bash) -le 2 ]") // those that wait for a call
}

func TestLabCommandThatLeavesItsOutputFullAndNonBlockingEnds(t *testing.T) {
	account := sudoer(t, "")
	link := connect(t, lab.Config(t, lab.Host{Account: account}))
	run(t, link, targethost.Command{Line: "true"})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// The server's process reads nothing from before the pipe is filled until the line has ended.
	status, err := link.Run(ctx, targethost.Command{Line: `line=$BASHPID; kill -STOP $PPID
		perl -MFcntl -e 'fcntl STDOUT, F_SETFL, O_NONBLOCK; 1 while syswrite STDOUT, 0 x 4096'
		{ while kill -0 $line; do sleep .01; done; sleep .2; kill -CONT $PPID; } >/dev/null 2>&1 &
		exit 7`})
	require.NoError(t, err)
	assert.Equal(t, 7, status)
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

func TestLabCommandSeesStartUpFilesAsTheLastCallLeftThem(t *testing.T) {
	for _, far := range []bool{false, true} {
		account := sudoer(t, "NAME ALL=(ALL) ALL\nDefaults:NAME env_keep+=STEP")
		link := connect(t, lab.Config(t, lab.Host{Account: account, Far: far}))
		run(t, link, targethost.Command{Line: "echo '. ~/step' >>.bashrc; touch step"})
		for step := range 9 {
			text := fmt.Sprintf("export STEP=%d\n", step)
			if step%3 == 0 {
				_, err := link.Files().Write(t.Context(), "step", strings.NewReader(text), hostfs.WriteOptions{})
				require.NoError(t, err)
			} else {
				run(t, link, targethost.Command{Line: "cat >step", Stdin: strings.NewReader(text), Sudo: step%3 == 1})
			}
			for _, sudo := range []bool{step%2 == 0, step%2 == 1} {
				assert.Equal(t, fmt.Sprintln(step), run(t, link, targethost.Command{Line: "echo $STEP", Sudo: sudo}).Stdout)
			}
		}
	}
}

func TestLabNewGroupReachesEveryLaterCall(t *testing.T) {
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
		account := sudoer(t, "NAME ALL=(ALL) ALL")
		link := connect(t, lab.Config(t, lab.Host{Account: account, Port: port}))
		job, lines := start(t.Context(), t, link, targethost.Command{Line: "until [ -e go ]; do sleep .1; done; echo done", Supervised: true})
		run(t, link, targethost.Command{Line: "usermod -aG staff " + account, Sudo: true})
		var calls sync.WaitGroup
		for range 14 {
			calls.Go(func() { assert.Contains(t, run(t, link, targethost.Command{Line: "id -Gn"}).Stdout, "staff") })
		}
		calls.Wait()

		run(t, link, targethost.Command{Line: "usermod -aG users " + account, Sudo: true})
		var screen bytes.Buffer
		shell, err := link.Shell(t.Context(), targethost.Terminal{Command: "id -Gn", Output: &screen})
		require.NoError(t, err)
		require.NoError(t, testkit.ErrorOf(shell.Wait()))
		assert.Contains(t, screen.String(), "users")

		run(t, link, targethost.Command{Line: "touch go"})
		assert.Equal(t, "done", lines(), "a job keeps its connection")
		require.NoError(t, testkit.ErrorOf(job.Wait()))
	}
}

func TestLabLinkOutlivesAFailedSignInForNewGroups(t *testing.T) {
	account := sudoer(t, "")
	link := connect(t, lab.Config(t, lab.Host{Account: account}))
	run(t, link, targethost.Command{Line: "rm -r .ssh"})
	lab.Root(t, "usermod -L -aG staff "+account)
	var notes []targethost.Note
	got := run(t, link, targethost.Command{Line: "id -Gn", OnNote: func(note targethost.Note) { notes = append(notes, note) }})
	assert.Equal(t, result{Stdout: account + "\n"}, got)
	assert.Equal(t, []targethost.Note{targethost.NoteOldGroups}, notes)
}

func TestLabCommandWhoseChannelTimesOutIsNotLost(t *testing.T) {
	t.Parallel()
	link, sleep := connect(t, lab.Config(t, lab.Host{Port: lab.ChannelTimeout})), sleeper()
	_, err := link.Run(t.Context(), targethost.Command{Line: "sleep 4; touch timed-out"})
	require.ErrorContains(t, err, "ChannelTimeout")
	lab.Root(t, "rm ~admin/timed-out")

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	require.ErrorIs(t, testkit.ErrorOf(link.Run(ctx, targethost.Command{Line: sleep})), context.DeadlineExceeded)
	assert.Equal(t, "0", countOnServer(t, sleep))
	assert.Equal(t, result{Stdout: "job\n"}, run(t, link, targethost.Command{Line: "sleep 4; echo job", Supervised: true}))
}

func TestLabCommandThatBecameAJobEndsWithTheConnection(t *testing.T) {
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
		for _, sudo := range []bool{false, true} {
			config, sleep, now := lab.Config(t, lab.Host{Port: port}), sleeper(), make(chan struct{})
			wires := tapWires(t, &config)
			link := connect(t, config)
			_, err := link.Start(t.Context(), targethost.Command{Line: sleep + " & " + sleep, Sudo: sudo, SuperviseOn: now})
			require.NoError(t, err)
			close(now)
			awaitOnServer(t, "pgrep -fx 'sleep 1'") // the watchdog's
			for len(wires) > 0 {
				require.NoError(t, (<-wires).Close())
			}
			awaitOnServer(t, "! pgrep -fx '"+sleep+"' && ! pgrep -fx 'sleep 1'")
		}
	}
}

func TestLabOrdinaryWorkMakesFewConnections(t *testing.T) {
	config := lab.Config(t, lab.Host{Port: lab.Dropbear, Far: true})
	wires := tapWires(t, &config)
	link := connect(t, config)
	var calls sync.WaitGroup
	for range 6 {
		calls.Go(func() { run(t, link, targethost.Command{Line: "true"}) })
	}
	calls.Wait()
	assert.LessOrEqual(t, len(wires), 3)
}

func TestLabCallAmongManyJobsRunsOrIsBusy(t *testing.T) {
	link := connect(t, lab.Config(t, lab.Host{Port: lab.Dropbear}))
	var starts sync.WaitGroup
	for range 32 {
		starts.Go(func() {
			assert.NoError(t, testkit.ErrorOf(link.Start(t.Context(), targethost.Command{Line: "sleep 600", Supervised: true})))
		})
	}
	starts.Wait()
	require.ErrorIs(t, testkit.ErrorOf(link.Run(t.Context(), targethost.Command{Line: "true"})), targethost.ErrBusy)
}

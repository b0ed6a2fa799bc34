//go:build linux

package tools_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

var guardID = regexp.MustCompile(`job-\w{8}(@\w+)?`)

// atOnce runs cases that mostly wait, all at the same time.
func atOnce(t *testing.T, cases map[string]func(*testing.T)) {
	t.Helper()
	var running sync.WaitGroup
	for name, test := range cases {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// shutOut returns a run whose server takes no new connection while it has a file named shut.
func shutOut(t *testing.T, fire time.Duration) (r *testRun) {
	t.Helper()
	r = newRun(t, setup{link: func(c *targethost.Config) {
		dial := c.Dial
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if r != nil && r.onServer("shut") != "" {
				return nil, errors.New("connection refused")
			}
			return dial(ctx, network, address)
		}
	}})
	r.ShortenRevertTimes(time.Second, fire)
	return r
}

func (r *testRun) onServer(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.server.Dir(), name)) // what is missing is empty
	return string(content)
}

// guardsEnd waits for the guard that a message names, and returns what it printed.
func (r *testRun) guardsEnd(message string) string {
	r.tb.Helper()
	ended := r.call("host_output", object{"output_id": guardID.FindString(message), "until_exit": true, "wait_seconds": 60})
	require.NotEqual(r.tb, true, ended["running"], ended)
	return ended["content"].(string)
}

func TestRevert(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const revert = "echo reverted >>log"
	atOnce(t, map[string]func(*testing.T){
		"a fresh sign-in disarms it, and the command is none the wiser": func(t *testing.T) {
			t.Helper()
			r := newRun(t, setup{})
			result := r.call("host_run", object{
				"command": "# first\necho $LINENO $A$HOSTLINK_GUARD; read -r in; echo $in; exit 3",
				"revert":  revert, "stdin": "input\n", "env": object{"A": "a", "PATH": "/nowhere"},
			})
			assert.Equal(t, object{
				"exit_status": 3.0, "stdout": "2 a\ninput\n", "stderr": "",
				"note": "A fresh sign-in worked, so the revert is disarmed.",
			}, result)
			guards, _ := filepath.Glob(filepath.Join(r.server.Dir(), ".local/state/hostlink/jobs/*"))
			require.Len(t, guards, 1)
			assert.Equal(t, "The revert has not run: it was disarmed.\n", r.guardsEnd(guards[0]))
			assert.Empty(t, r.onServer("log"))
			assert.Equal(t, "env A PATH, revert: "+revert, r.log("server")[0].Detail)
		},
		"without one it runs once, where and as the command did": func(t *testing.T) {
			t.Helper()
			r := shutOut(t, time.Second)
			require.NoError(t, os.Mkdir(filepath.Join(r.server.Dir(), "etc"), 0o700))
			message := r.fails("locked_out", "host_run", object{
				"command": "echo 1 >../shut; echo done", "revert": `echo "$A" >>log; echo back`,
				"cwd": "etc", "env": object{"A": "it's"},
			})
			assert.Contains(t, message, "the command ended with status 0, and a fresh sign-in failed")
			assert.Equal(t, "The revert runs now.\nback\n", r.guardsEnd(message))
			assert.Equal(t, "it's\n", r.onServer("etc/log"))
		},
		"a command that becomes a job is confirmed at its end": func(t *testing.T) {
			t.Helper()
			r := shutOut(t, time.Second)
			id := r.call("host_run", object{
				"command": "until [ -e shut ]; do sleep 0.1; done", "revert": revert, "wait_seconds": 0,
			})["output_id"]
			r.call("host_write", object{"path": "shut", "content": "1"})
			r.guardsEnd(r.fails("locked_out", "host_output", object{"output_id": id, "until_exit": true, "wait_seconds": 60}))
			assert.Equal(t, "reverted\n", r.onServer("log"))
		},
		"so is one that times out": func(t *testing.T) {
			t.Helper()
			r := newRun(t, setup{})
			result := r.call("host_run", object{"command": "sleep 600", "revert": revert, "timeout_seconds": 0.1})
			assert.Equal(t, true, result["timed_out"])
			assert.Contains(t, result["note"], "disarmed")
		},
		"a sign-in counts only after the command's end": func(t *testing.T) {
			t.Helper()
			r := shutOut(t, time.Second)
			r.ShortenRevertTimes(2*time.Second, time.Second)
			ctx := tools.WithProgress(t.Context(), func(tools.Progress) { go r.server.DropConnections() })
			_, err := r.Call(ctx, "host_run",
				fmt.Appendf(nil, `{"command":"echo; sleep 1; echo 1 >shut","revert":"%s; rm shut"}`, revert))
			require.ErrorIs(t, err, tools.ErrLockedOut)
			assert.Eventually(t, func() bool { return r.onServer("log") == "reverted\n" }, time.Minute, 20*time.Millisecond)
		},
		"a password that one change has shut out is tried after the next": func(t *testing.T) {
			t.Helper()
			r := newRun(t, setup{link: func(c *targethost.Config) {
				c.SignIn = targethost.SignIn{Password: c.SignIn.(targethost.SignIn).Password}
			}})
			r.server.ChangePassword()
			for range 2 {
				assert.Contains(t, r.fails("locked_out", "host_run", object{"command": ":", "revert": revert}), "refused")
			}
			assert.Equal(t, 2, r.server.Counts().WrongPasswords)
		},
	})
}

func TestRevertIsRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("pg", "s3cret-of-the-db"), Hosts: []string{"server"}}}
	}})
	for name, value := range (object{
		"background": true, "detach": true, "revert": " ", "env": object{"P": "[secret:pg]"},
	}) {
		args := object{"command": "echo 1 >ran", "revert": "rm ran"}
		args[name] = value
		r.fails("bad_arguments", "host_run", args)
	}
	assert.Contains(t, r.asText("host_run", object{"command": "echo 1 >ran", "revert": "rm ran", "hosts": []string{"*"}}),
		"failed: bad_arguments")
	assert.Contains(t, r.fails("failed", "host_run", object{"command": "echo 1 >ran", "revert": "if true"}), "syntax error")
	assert.Empty(t, r.onServer("ran"))
}

// A codeGiver is a person who answers every question alike.
type codeGiver string

func (code codeGiver) Answer(context.Context, string) (string, error) { return string(code), nil }
func (codeGiver) Show([]string)                                       {}

func TestRevertNeedsASignInWithoutThePerson(t *testing.T) {
	t.Parallel()
	withCode := hosttest.Options{Prompts: []string{"Verification code: "}}
	attend := func(c *targethost.Config) { c.Person = codeGiver(c.SignIn.(targethost.SignIn).Password.Reveal()) }
	args := object{"command": "echo 1 >ran", "revert": "rm ran"}

	r := newRun(t, setup{server: withCode, link: attend})
	assert.Contains(t, r.fails("unsupported", "host_run", args), "needs the person")
	assert.Empty(t, r.onServer("ran"))

	target := hosttest.Serve(t, hosttest.Options{Name: "target.test"})
	withCode.JumpTo = []*hosttest.Server{target}
	r = newRun(t, setup{server: withCode, link: func(c *targethost.Config) {
		attend(c)
		jump := *c
		*c = target.Config()
		c.Jump = &jump
	}})
	assert.Contains(t, r.call("host_run", args)["note"], "disarmed")
	assert.Equal(t, 1, r.server.Counts().Connections, "a jump host's code is not asked again")
}

func TestTheRevertIsClassedAndShown(t *testing.T) {
	t.Parallel()
	var asked approval.Request
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.Approval = approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = request
				return approval.Decision{}, nil
			})}
	}})
	for revert, class := range map[string]approval.Class{"ls /": approval.Write, "rm -r data": approval.Destructive} {
		r.fails("approval_denied", "host_run", object{"command": "ls", "revert": revert})
		assert.Equal(t, class, asked.Class)
		assert.Contains(t, asked.Call, revert)
	}
}

// A dyingConn stands for a runner that dies at a certain write, on whichever connection.
type dyingConn struct {
	net.Conn
	writesLeft *atomic.Int64
}

func (c dyingConn) Write(p []byte) (int, error) {
	if c.writesLeft.Add(-1) < 0 {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return c.Conn.Write(p)
}

func TestARunnerThatDiesAtAnyStepLeavesTheChangeConfirmedOrReverted(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const plenty = 1000
	dieAfter := func(t *testing.T, writes int64) (used int64) {
		t.Helper()
		var left atomic.Int64
		left.Store(plenty)
		r := newRun(t, setup{link: func(c *targethost.Config) {
			dial := c.Dial
			c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dial(ctx, network, address)
				return dyingConn{conn, &left}, err
			}
		}})
		if left.Store(writes); writes < plenty {
			r.ShortenRevertTimes(time.Second, time.Second)
		}
		_, err := r.try("host_run", object{"command": "echo changed >>log", "revert": "echo reverted >>log"})

		guards, _ := filepath.Glob(filepath.Join(r.server.Dir(), ".local/state/hostlink/jobs/*"))
		if len(guards) == 0 || os.Symlink("none", guards[0]+"/command") == nil { // as the guard would, after minutes
			require.Error(t, err)
			assert.Empty(t, r.onServer("log"))
			return 0
		}
		require.Eventually(t, func() bool {
			ended, _ := filepath.Glob(guards[0] + "/end.*")
			return len(ended) > 0
		}, time.Minute, 20*time.Millisecond)
		if verdict, _ := os.Readlink(guards[0] + "/verdict"); verdict == "fired" {
			require.ErrorIs(t, err, tools.ErrLockedOut)
			assert.Equal(t, "changed\nreverted\n", r.onServer("log"))
		} else {
			assert.NotContains(t, r.onServer("log"), "reverted")
		}
		return writes - left.Load()
	}
	steps := dieAfter(t, plenty)
	require.Greater(t, steps, int64(10))
	cases := map[string]func(*testing.T){}
	for writes := range steps {
		cases[fmt.Sprint(writes)] = func(t *testing.T) {
			t.Helper()
			dieAfter(t, writes)
		}
	}
	atOnce(t, cases)
}

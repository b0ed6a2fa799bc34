//go:build lab && linux

package tools_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A wall is a rule in the lab server's firewall that drops one way in. Tests with one must not be parallel.
type wall struct{ rule, log string }

func newWall(t *testing.T, host lab.Host, match string) wall {
	t.Helper()
	address := lab.Config(t, host).Address
	return wall{
		rule: fmt.Sprintf("INPUT -p tcp -d %s --dport %d %s -j DROP", address.Host, address.Port, match),
		log:  fmt.Sprintf("/var/tmp/reverts-%s-%d", address.Host, address.Port),
	}
}

func (w wall) build() string  { return "iptables -I " + w.rule }
func (w wall) revert() string { return "id -un >>" + w.log + "; iptables -D " + w.rule }

// removeAtEnd leaves the lab usable after a failure.
func (w wall) removeAtEnd(t *testing.T) wall {
	t.Helper()
	t.Cleanup(func() { lab.Root(t, "iptables -D "+w.rule+" || :; rm -f "+w.log) })
	return w
}

func TestLabAnAgentThatDropsItsPortGetsTheServerBack(t *testing.T) {
	lockOut := func(host lab.Host, match, then string, args object) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			r, w := runInLab(t, host), newWall(t, host, match).removeAtEnd(t)
			r.ShortenRevertTimes(time.Second, time.Second)
			args["command"], args["revert"], args["sudo"] = w.build()+then, w.revert(), true
			message := r.fails("locked_out", "host_run", args)
			assert.Equal(t, "The revert runs now.\n", r.guardsEnd(message))
			assert.Equal(t, "root\n", runInLab(t, host).call("host_run", object{"command": "cat " + w.log})["stdout"])
		}
	}
	atOnce(t, map[string]func(*testing.T){
		"every packet":          lockOut(lab.Host{}, "", "", object{}),
		"new connections":       lockOut(lab.Host{Far: true, Account: "fishy"}, "--syn", "", object{}),
		"and the command hangs": lockOut(lab.Host{Port: lab.NoSFTP}, "", "; sleep 600", object{"timeout_seconds": 0.5}),
		"a harmless change": func(t *testing.T) {
			t.Helper()
			r := runInLab(t, lab.Host{Account: "busy", Port: lab.Dropbear})
			result := r.call("host_run", object{"command": "id -un", "revert": "false", "user": "nobody", "cwd": "/"})
			assert.Equal(t, "nobody\n", result["stdout"])
			assert.Contains(t, result["note"], "disarmed")
		},
	})
}

func TestLabTheRevertOfAKilledRunnerRunsOnce(t *testing.T) {
	const victim = "HOSTLINK_TEST_VICTIM"
	host := lab.Host{Port: lab.Dropbear}
	w := newWall(t, host, "--syn")
	if os.Getenv(victim) != "" {
		r := runInLab(t, host)
		r.ShortenRevertTimes(time.Minute, time.Second)
		ctx := tools.WithProgress(t.Context(), func(tools.Progress) { fmt.Println("locked out") })
		_, _ = r.Call(ctx, "host_run", fmt.Appendf(nil, `{"command":"%s; echo","revert":%q,"sudo":true}`, w.build(), w.revert()))
		return
	}
	w.removeAtEnd(t)
	runner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	runner.Env = append(os.Environ(), victim+"=1", "TMPDIR="+t.TempDir())
	out, err := runner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, runner.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	require.Equal(t, "locked out\n", line)
	require.NoError(t, runner.Process.Kill())
	require.Error(t, runner.Wait())

	assert.Equal(t, "root\n", runInLab(t, host).call("host_run", object{"command": "cat " + w.log})["stdout"])
}

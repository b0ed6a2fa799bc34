package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// memoryCap, on resident memory, is below what the agent sends and the server prints.
const memoryCap = 192 << 20

func TestMCPOutlivesEachLimitUnderAMemoryCap(t *testing.T) {
	testkit.Slow(t)
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's own memory is past the cap")
	}
	t.Parallel()
	s := newStage(t, t.TempDir())
	agent := s.connect(s.onBox("mcp")...)
	const mapped = 1 << 30 // stops a runaway; it also counts stacks that are never touched
	require.NoError(t, unix.Prlimit(agent.cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: mapped, Max: mapped}, nil))
	goesOn := func() {
		t.Helper()
		assert.Equal(t, "fine\n", agent.call("host_run", toolArgs{"command": "echo fine"}).Stdout)
	}
	refused := func(code, tool string, args toolArgs) {
		t.Helper()
		assert.Equal(t, code, agent.try(tool, args).Code)
		goesOn()
	}

	agent.call("host_write", toolArgs{"path": "f", "content": strings.Repeat("x", tools.MaxArguments-100)})
	refused("too_large", "host_write", toolArgs{"path": "f", "content": strings.Repeat("x", tools.MaxArguments)})
	refused("bad_arguments", "host_run", toolArgs{"command": "true", "timeout_seconds": 24*60*60 + 1})
	large := strings.Repeat("(", tools.MaxArguments/2)
	edits := slices.Repeat([]toolArgs{{"old": "x", "new": "y"}}, 101)
	refused("too_large", "host_edit", toolArgs{"path": "f", "edits": edits})
	refused("too_large", "host_edit", toolArgs{"path": "f", "old": "x", "new": large, "all": true})
	refused("too_large", "host_get", toolArgs{"remote": ".", "local": "got", "exclude": slices.Repeat([]string{"a"}, 201)})
	refused("bad_arguments", "host_get", toolArgs{"remote": ".", "local": "got", "exclude": []string{large}})
	refused("too_large", "host_run", toolArgs{"command": "true", "hosts": slices.Repeat([]string{"*"}, 10_001)})
	refused("bad_arguments", "host_run", toolArgs{"command": "true", "user": large})
	refused("too_large", "host_shell_open", toolArgs{"command": large})
	job := agent.call("host_run", toolArgs{"command": "true", "background": true}).OutputID
	refused("too_large", "host_output", toolArgs{"output_id": job, "match": large})
	refused("too_large", "host_output", toolArgs{"output_id": job, "wait_for": large})
	for range 8 {
		agent.call("host_shell_open", nil)
	}
	refused("too_large", "host_shell_open", nil)

	assert.Equal(t, tools.MaxArguments-100, agent.call("host_edit", toolArgs{"path": "f", "old": "x", "new": "y", "all": true}).Replaced)

	// A client library would hold these messages, so they are written by hand.
	send := func(id, start string, size int, filler string) {
		t.Helper()
		for _, piece := range slices.Concat(
			[]string{`{"jsonrpc":"2.0","id":"` + id + `","method":"tools/call","params":{"name":"host_run","arguments":{` + start},
			slices.Repeat([]string{strings.Repeat(filler, 1<<20-10)}, size>>20), []string{"\"}}}\n"},
		) {
			_, err := io.WriteString(agent.in.(io.Writer), piece)
			require.NoError(t, err, agent.all())
		}
	}
	send("huge", `"command":"`, memoryCap+1<<20, "x")
	goesOn()

	// Quoted for a shell, each is four times as long. The server would take long to read them.
	const atOnce = 30
	for n := range atOnce {
		field := []string{`"command":"#`, `"command":"true","stdin":"`}[n%2]
		send(fmt.Sprint("large-", n), `"timeout_seconds":0.5,`+field+`\n`, tools.MaxArguments, "'")
	}
	require.Eventually(t, func() bool { return strings.Count(agent.all(), `"id":"large-`) == atOnce }, 2*time.Minute, 20*time.Millisecond)
	// Whether it starts within its half second depends on the machine.
	assert.NotRegexp(t, `"id":"large-0".*"code":"(busy|too_large)"`, agent.all(), "the first is let in")
	goesOn()

	flood := agent.call("host_run", toolArgs{"command": "yes"})
	assert.LessOrEqual(t, len(flood.Stdout), 32<<10)
	page := agent.call("host_output", toolArgs{"output_id": flood.OutputID, "offset": 511 << 20, "limit": 1 << 30})
	assert.Greater(t, len(strconv.Quote(page.Content)), 32<<10)
	assert.Less(t, len(strconv.Quote(page.Content)), 40_000, "a result must fit as it is sent")
	goesOn()

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.cmd.Process.Pid))
	require.NoError(t, err)
	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(string(status))[1])
	require.NoError(t, err)
	assert.Less(t, peak<<10, memoryCap)
	t.Logf("at most %d MiB were resident", peak>>10)
	agent.leave()
	assert.Contains(t, agent.all(), `"stopped":"output_limit"`)
	assert.Regexp(t, `"id":"huge".*too_large`, agent.all())
}

func TestNoServerOrAgentDrivesTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "\r\nhostlink: forged\x1b]0;title\a\u009b2J\u202e"
	s := newStage(t, t.TempDir())
	asking := hosttest.Serve(t, hosttest.Options{Name: "asking.test", Banner: hostile, Prompts: []string{hostile}})
	require.NoError(t, os.WriteFile(s.servers["box"].Dir()+"/"+hostile, []byte(hostile), 0o600))
	require.NoError(t, unix.Mkfifo(s.servers["box"].Dir()+"/pipe"+hostile, 0o600))
	quoted := strings.NewReplacer(`\x1b`, `\u001b`, `\a`, `\u0007`).Replace(strconv.Quote(hostile))

	harmless := func(env string, args ...string) {
		t.Helper()
		cmd := s.command(args...)
		cmd.Env = append(slices.Clip(cmd.Env), env)
		out, _ := cmd.CombinedOutput() // most of these fail
		assert.Contains(t, string(out), "forged", args)
		assert.NotRegexp(t, `[^\PC\n]|(?m)^hostlink: forged`, string(out), args)
	}
	harmless(fmt.Sprintf("TEST_ROUTES=asking.test,%s,%s", asking.Addr(), relay(t, asking)),
		"exec", "--intake", "tester@asking.test", "--host-password", "BOX_PW", "--host-fingerprint", asking.Config().HostKeys.Pin, "--", "true")
	for _, args := range [][]string{
		s.onBox("get", ".", "copy"),
		s.onBox("call", "host_ls", `{"path":"."}`),
		s.onBox("call", "host_read", `{"path":`+quoted+`}`),
		s.onBox("call", "host_run", `{"command":"true","cwd":`+quoted+`,"intent":`+quoted+`}`),
		{"receipt", "show", s.path("run")},
	} {
		harmless("NO_COLOR=", args...)
	}
}

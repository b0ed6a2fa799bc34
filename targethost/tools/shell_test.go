package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A testShell is a shell of a run, with waits long enough for a busy machine.
type testShell struct {
	*testRun
	id string
}

func (r *testRun) shell(host string) testShell {
	r.tb.Helper()
	s := testShell{r, r.call("host_shell_open", object{"host": host})["shell"].(string)}
	s.enter(":", "")
	return s
}

// enter types a line, and waits for the pattern or else the prompt.
func (s testShell) enter(line, pattern string) (output string, result object) {
	s.tb.Helper()
	if pattern == "" {
		pattern = "nothing prints this"
	}
	result = s.call("host_shell_send", object{"shell": s.id, "text": line, "keys": []string{"enter"}, "wait_for": pattern, "wait_seconds": 30})
	return result["output"].(string), result
}

func (s testShell) transcript() string {
	s.tb.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, "receipts", "host-"+s.id+".log"))
	require.NoError(s.tb, err)
	return string(data)
}

func TestShellConversation(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	output, result := s.enter(`printf 'Name: '; read n; echo "hi $n"`, "Name: ")
	assert.Equal(t, "matched", result["reason"])
	assert.True(t, strings.HasSuffix(output, "\nName: "), output)
	assert.Equal(t, "timeout", s.call("host_shell_read", object{"shell": s.id, "wait_seconds": 0.05})["reason"])

	output, result = s.enter("Zoe", "")
	assert.Equal(t, "prompt", result["reason"])
	assert.Contains(t, output, "Zoe\nhi Zoe\n")
	assert.Equal(t, object{"output": "", "reason": "prompt", "last_status": 0.0}, s.call("host_shell_read", object{"shell": s.id}))

	assert.Equal(t, "quiet", s.call("host_shell_send", object{"shell": s.id, "text": "sleep 100\n"})["reason"])
	result = s.call("host_shell_send", object{"shell": s.id, "keys": []string{"ctrl-c"}, "wait_for": "never"})
	assert.Subset(t, result, object{"reason": "prompt", "last_status": 130.0})

	output, _ = s.enter(`i=0; while [ $i -lt 1000 ]; do i=$((i+1)); printf '\r%d%%' $i; done; echo`, "")
	assert.Contains(t, output, "echo\n1000%\n")

	_, result = s.enter("exit 3", "")
	assert.Subset(t, result, object{"reason": "exited", "exited": true, "exit_status": 3.0})
	_, result = s.enter("anyone?", "")
	assert.Equal(t, true, result["exited"])
	assert.Empty(t, s.Shells())

	s.call("host_shell_close", object{"shell": s.id})
	s.fails("not_found", "host_shell_read", object{"shell": s.id})
	assert.Contains(t, s.transcript(), "| Name: \n> \"Zoe\" <enter>\n| Zoe\n| hi Zoe\n")
}

func TestArrowKeysAreWhatTheProgramAskedFor(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	for mode, want := range map[string]string{"h": "<OB>", "l": "<[B>"} {
		s.enter(`printf '\033[?1`+mode+`Key: '; read -r key; echo "<${key#?}>"`, "Key: ")
		result := s.call("host_shell_send", object{"shell": s.id, "keys": []string{"down", "enter"}, "wait_for": "never"})
		assert.Contains(t, result["output"], want)
	}
}

func TestKeys(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	s.enter(`printf 'Keys: '; IFS= read -r keys; printf '<%s>\n' "$keys" | tr '\033\036' E6`, "Keys: ")
	keys := []string{"y", "space", "é", "page-down", "PageUp", "home", "end", "delete", "f1", "f10", "alt-U", "ctrl-^", "enter"}
	result := s.call("host_shell_send", object{"shell": s.id, "keys": keys, "wait_for": "never"})
	assert.Contains(t, result["output"], "\n<y éE[6~E[5~E[HE[FE[3~EOPE[21~EU6>\n")
}

// shellText makes a call for a model, through a client that passes on 40,000 characters.
func (r *testRun) shellText(name string, args object) string {
	r.tb.Helper()
	raw, err := json.Marshal(args)
	require.NoError(r.tb, err)
	text, err := r.CallText(tools.WithLimits(r.tb.Context(), tools.Limits{Size: 40_000}), name, raw)
	require.NoError(r.tb, err)
	return text
}

func TestShellOnAMenuAsText(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	const menu = `printf 'Wait\n\033[?1049h\033[?25lSure?\n<Yes>  \033[7m<No>\033[m'; read -s; printf '\033[?1049lDone\n'; exit 3`
	const id = "server-shell-1"
	assert.Equal(t, "Wait\n⟦screen⟧\nSure?\n<Yes>  «<No>»\n⟦shell "+id+", quiet⟧", r.shellText("host_shell_open", object{"command": menu}))
	assert.Equal(t, "Done\n⟦exited 3⟧", r.shellText("host_shell_send", object{"shell": id, "text": "\n", "wait_for": "never"}))
	assert.Equal(t, "⟦closed⟧", r.shellText("host_shell_close", object{"shell": id}))
	assert.Equal(t, menu, r.log("server")[0].Command)
	assert.Contains(t, testShell{r, id}.transcript(), "| Sure?\n")
}

func TestScreenOnRequest(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	_, result := s.enter(`PS1='$ '; printf '\033[H\033[2Jone\ntwo\033[1;1HO\n\n'; false`, "")
	assert.NotContains(t, result, "screen")
	assert.Equal(t, "⟦screen⟧\nOne\ntwo\n$ ‸\n⟦prompt, last status 1⟧", s.shellText("host_shell_read", object{"shell": s.id, "screen": true}))
}

func TestShellResultsFitTheClient(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	var flood strings.Builder
	for i := range 300 {
		fmt.Fprintf(&flood, "%d%s\n", i, strings.Repeat("\x1b[7m\"\x1b[m⟦", 98))
	}
	require.NoError(t, os.WriteFile(filepath.Join(s.server.Dir(), "flood"), []byte(flood.String()), 0o600))
	args := object{"shell": s.id, "text": "cat flood\n", "wait_for": "never", "screen": true}

	text := s.shellText("host_shell_send", args)
	sent, err := json.Marshal(text)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(sent), 40_000)
	assert.Regexp(t, `(?s)^cat flood\n0".*bytes dropped\]\n.*\n299".*⟦screen⟧.*⟦prompt, last status 0, \d+ bytes dropped. The screen is too large`, text)

	raw, err := json.Marshal(args)
	require.NoError(t, err)
	raw, err = s.Call(tools.WithLimits(t.Context(), tools.Limits{Size: 40_000}), "host_shell_send", raw)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(raw), 40_000)
	assert.NotContains(t, string(raw), "truncated")
}

func TestAShellsCommandIsClassed(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: func(c *tools.Config) { c.Approval = approval.Policy{Ask: approval.AskDestructive} }})
	r.call("host_shell_open", object{"command": "touch made"})
	r.fails("approval_denied", "host_shell_open", object{"command": "rm -rf made"})
	assert.FileExists(t, filepath.Join(r.server.Dir(), "made"))
}

func TestShellShowsNoSecret(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	head, tail := s.password[:4], s.password[4:]
	content := s.password + "\n" + head + "X\b" + tail + "\n" + head + "\x1b[1m" + tail + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(s.server.Dir(), "leak"), []byte(content), 0o600))

	result := s.call("host_shell_send", object{"shell": s.id, "text": "cat leak\n", "wait_for": `\Q` + s.password[2:9]})
	assert.Equal(t, "prompt", result["reason"], "part of a secret must not match")
	assert.Contains(t, result["output"], strings.Repeat("[masked:server.password]\n", 3))

	s.enter("# "+s.password, "")
	s.fails("masked_content", "host_shell_send", object{"shell": s.id, "text": "[masked:server.password]\n"})
	s.fails("sudo_not_asking", "host_shell_send", object{"shell": s.id, "keys": []string{"sudo-password"}})
	require.NoError(t, s.Close())
	assert.Contains(t, s.transcript(), "> <sudo-password>\n> refused")
	s.leavesNo(tail)
}

func TestShellCountsWhatItDrops(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	output, result := s.enter("seq 50000", "")
	assert.LessOrEqual(t, len(output), 32<<10)
	assert.Contains(t, output, "\n1\n2\n")
	assert.Contains(t, output, "\n50000\n")
	assert.Greater(t, result["dropped_bytes"], 200_000.0)
	assert.Contains(t, s.transcript(), "\n| 25000\n")
}

func TestEightShellsAHost(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"a", "b"}})
	var opens sync.WaitGroup
	for range 10 {
		opens.Go(func() { _, _ = r.try("host_shell_open", object{"host": "a"}) })
	}
	opens.Wait()
	require.Len(t, r.Shells()["a"], 8)
	r.fails("too_large", "host_shell_open", object{"host": "a"})

	other := r.shell("b")
	r.fails("not_found", "host_shell_read", object{"host": "a", "shell": other.id})
	r.call("host_shell_close", object{"shell": r.Shells()["a"][0]})
	r.shell("a")
}

func TestShellArguments(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	for cause, args := range map[string]object{
		"nothing to type":       {},
		"no key named":          {"text": "touch typed\n", "keys": []string{"f13"}},
		"no regular expression": {"text": "touch typed\n", "wait_for": "[Y/n"},
		"wait_seconds":          {"text": "touch typed\n", "wait_seconds": -1},
	} {
		args["shell"] = s.id
		assert.Contains(t, s.fails("bad_arguments", "host_shell_send", args), cause)
	}
	s.fails("too_large", "host_shell_send", object{"shell": s.id, "text": strings.Repeat("x", 1<<20+1)})
	s.enter(":", "")
	assert.NoFileExists(t, filepath.Join(s.server.Dir(), "typed"))
}

func TestALostShellSaysSo(t *testing.T) {
	t.Parallel()
	s := newRun(t, setup{}).shell("server")
	s.server.DropConnections()
	s.fails("link_lost", "host_shell_read", object{"shell": s.id, "wait_for": "never"})
	s.fails("link_lost", "host_shell_send", object{"shell": s.id, "text": "x"})
	s.call("host_shell_close", object{"shell": s.id})
}

func TestTypingAsksWheneverAnyClassDoes(t *testing.T) {
	t.Parallel()
	var asked []string
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.Approval = approval.Policy{Ask: approval.AskDestructive, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = append(asked, request.Call)
				return approval.Decision{Allowed: !strings.Contains(request.Call, "touch")}, nil
			})}
	}})
	s := r.shell("server")
	s.fails("approval_denied", "host_shell_send", object{"shell": s.id, "text": "touch x", "keys": []string{"enter"}})
	assert.JSONEq(t, `{"shell":"server-shell-1","text":"touch x","keys":["enter"]}`, asked[len(asked)-1])
	s.enter(":", "")
	assert.NotContains(t, s.transcript(), "touch")
	assert.NoFileExists(t, filepath.Join(s.server.Dir(), "x"))
}

func TestShellWithoutBash(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dash", "busybox"} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			for link, program := range map[string]string{"sh": name, "cat": "cat", "sleep": "sleep", "tty": "tty", "printf": "printf"} {
				path, err := exec.LookPath(program)
				if err != nil {
					t.Skipf("needs %s", program)
				}
				require.NoError(t, os.Symlink(path, filepath.Join(bin, link)))
			}
			s := newRun(t, setup{server: hosttest.Options{Env: []string{"PATH=" + bin}}}).shell("server")
			output, result := s.enter(`echo "<$BASH>" $((6*7))`, "")
			assert.Contains(t, output, "\n<> 42\n")
			assert.Equal(t, "prompt", result["reason"])
			s.call("host_shell_close", object{"shell": s.id})
		})
	}
}

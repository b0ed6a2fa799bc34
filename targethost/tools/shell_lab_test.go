//go:build lab

package tools_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func labShell(tb testing.TB, host lab.Host) testShell {
	tb.Helper()
	return newRun(tb, setup{link: func(c *targethost.Config) { *c = lab.Config(tb, host) }}).shell("server")
}

func TestLabShellToolsAnswerSudo(t *testing.T) {
	for _, host := range []lab.Host{{Far: true}, {Account: "ttysudo"}, {Port: lab.Dropbear}} {
		s := labShell(t, host)
		s.enter("sudo -k id -un", "[pP]assword.*: $")
		result := s.call("host_shell_send", object{"shell": s.id, "keys": []string{"sudo-password"}, "wait_for": "^root$"})
		assert.Equal(t, "matched", result["reason"])
		s.enter(":", "")

		result = s.call("host_shell_send", object{"shell": s.id, "text": "sleep 0.7; sudo -k id -u", "keys": []string{"enter", "sudo-password"}, "wait_for": "^0$"})
		assert.Equal(t, "matched", result["reason"])
		s.call("host_shell_close", object{"shell": s.id})
		assert.Contains(t, s.transcript(), "> <sudo-password>\n")
		s.leavesNo(lab.Env(t, "LAB_PASSWORD"))
	}
}

func TestLabShellWaitsInNoPager(t *testing.T) {
	s := labShell(t, lab.Host{Account: "nopass"})
	s.enter(`cd $(mktemp -d); seq 200 | sed 's/.*/.br\nline &/' >page.1; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm one`, "")
	s.enter(`chmod -R a+rX .`, "")
	defer s.enter(`rm -rf "$PWD"`, "")
	for _, line := range []string{"git -c safe.directory=$PWD log -p", "man -l page.1", "/bin/systemctl --help"} {
		for _, before := range []string{"", "sudo ", "sudo -u plain "} {
			output, result := s.enter(before+line, "")
			assert.Subset(t, result, object{"reason": "prompt", "last_status": 0.0}, before+line)
			assert.NotContains(t, result, "screen", before+line)
			assert.Greater(t, len(output), 1000, before+line)
		}
	}
	output, result := s.enter(`sudo -i sh -c "cd $PWD; git -c safe.directory=$PWD log -p"`, "")
	assert.Equal(t, "prompt", result["reason"])
	assert.Contains(t, output, "+line 200\n")
}

// A visit is a shell that a model works, on one command.
type visit struct {
	*testRun
	id string
}

func (r *testRun) visit(args object, shows string) visit {
	r.tb.Helper()
	text := r.shellText("host_shell_open", args)
	v := visit{r, regexp.MustCompile(`server-shell-\d+`).FindString(text)}
	if !regexp.MustCompile(shows).MatchString(text) { // a busy machine may have been quiet for a while
		v.until(shows, "host_shell_read", object{})
	}
	return v
}

func (v visit) until(shows, tool string, args object) string {
	v.tb.Helper()
	args["shell"], args["wait_for"], args["wait_seconds"] = v.id, shows, 30
	text := v.shellText(tool, args)
	require.Regexp(v.tb, shows, text)
	return text
}

// press waits until the result shows a pattern.
func (v visit) press(shows, text string, keys ...string) string {
	v.tb.Helper()
	return v.until(shows, "host_shell_send", object{"text": text, "keys": append([]string{}, keys...)})
}

func labRun(t *testing.T) *testRun {
	t.Helper()
	return newRun(t, setup{link: func(c *targethost.Config) { *c = lab.Config(t, lab.Host{}) }})
}

func TestLabMenus(t *testing.T) {
	r := labRun(t)
	v := r.visit(object{"command": "whiptail --defaultno --yesno 'Go on?' 8 40", "sudo": true}, "<Yes> +«<No>»")
	assert.Less(t, len(v.press("«<Yes>» +<No>", "", "left")), 300)
	v.press("exited 0", "", "enter")

	v = r.visit(object{"command": "whiptail --checklist Pick 12 40 3 a Apt off b Bind off c Cron off"}, `\[« »\] a +Apt`)
	v.press(`\[«\*»\] b +Bind`, "", "down", "space")
	v.press(`"b"\n⟦exited 0`, "", "tab", "enter")
}

func TestLabEditors(t *testing.T) {
	r := labRun(t)
	r.call("host_run", object{"command": "seq 200 >numbers"})
	defer r.call("host_run", object{"command": "rm numbers"})

	v := r.visit(object{"command": "nano numbers"}, "‸1\n2\n")
	v.press("one ‸1\n", "one ")
	v.press("exited 0", "", "ctrl-x", "y", "enter")

	v = r.visit(object{"command": "vi numbers"}, "‸one 1\n")
	v.press("199\n200 en‸d", "GA end", "escape")
	v.press("exited 0", ":wq\n")

	v = r.visit(object{"command": "less numbers"}, "one 1\n")
	v.press("\n200 end\n«\\(END\\)»", "G")
	v.press("exited 0", "q")
}

func TestLabFullScreenProgramsUnderSudo(t *testing.T) {
	v := labRun(t).visit(object{}, `\$ `)
	v.press("PID USER", "sudo htop", "enter", "sudo-password")
	v.press("last status 0", "", "f10")
	v.press("(?s)⟦screen⟧.*env_reset", "sudo EDITOR=nano visudo\n")
	v.press("last status 0", "", "ctrl-x")
	assert.Contains(t, v.press("COMMAND", "top\n"), "⟦screen⟧")
	assert.NotContains(t, v.press("last status 0", "q"), "⟦screen⟧")
}

func TestLabScreensShowNoSecret(t *testing.T) {
	r, password := labRun(t), lab.Env(t, "LAB_PASSWORD")
	var lines strings.Builder
	for before := 200 - len(password); before <= 200; before++ { // the margin falls on each character
		lines.WriteString(strings.Repeat("_", before) + password + " end\n")
	}
	link, err := targethost.Connect(t.Context(), lab.Config(t, lab.Host{}))
	require.NoError(t, err)
	defer link.Close()
	_, err = link.Run(t.Context(), targethost.Command{Line: "cat >secrets", Stdin: strings.NewReader(lines.String())})
	require.NoError(t, err)
	defer r.call("host_run", object{"command": "rm secrets"})

	for _, command := range []string{
		"less secrets", "less -S secrets", "less -p dor secrets", "vi -n secrets", "nano -v secrets", "nano -v --softwrap secrets",
		`whiptail --msgbox "$(head -n 1 secrets | cut -c 170-)" 12 24`,
	} {
		v := r.visit(object{"command": command}, "masked:")
		screen := v.call("host_shell_read", object{"shell": v.id, "wait_seconds": 0.2})["screen"].(string)
		for _, half := range []string{password[:len(password)/2+1], password[len(password)-len(password)/2-1:]} {
			assert.NotContains(t, strings.NewReplacer("«", "", "»", "", "‸", "", "\n", "").Replace(screen), half, command)
		}
		if !strings.Contains(command, "-S") && command != "nano -v secrets" { // those cut a line, and may show its first half
			assert.NotContains(t, screen, password[:3], command)
		}
		v.call("host_shell_close", object{"shell": v.id})
	}
}

func BenchmarkLabShellAnswer(b *testing.B) {
	for name, host := range map[string]lab.Host{"near": {}, "far": {Far: true}} {
		b.Run(name, func(b *testing.B) {
			s := labShell(b, host)
			for b.Loop() {
				output, _ := s.enter("echo $((6*7))", "")
				assert.Contains(b, output, "\n42\n")
			}
		})
	}
}

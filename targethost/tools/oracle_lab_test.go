//go:build lab

package tools_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

type answer struct {
	Status         int
	Stdout, Stderr string
}

// An oracle is OpenSSH's client, on a connection that stays up.
type oracle struct {
	t       *testing.T
	account string
	options []string
}

func newOracle(t *testing.T, account string, port uint16) oracle {
	t.Helper()
	dir, err := os.MkdirTemp("", "oracle") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	o := oracle{t, account, []string{
		"-F", "none", "-n", "-i", filepath.Join(lab.Env(t, "LAB"), "id"), "-p", strconv.Itoa(int(port)),
		"-o", "UserKnownHostsFile=" + filepath.Join(lab.Env(t, "LAB"), "known_hosts"), "-o", "BatchMode=yes",
		"-S", filepath.Join(dir, "master"), account + "@" + lab.Env(t, "LAB_NEAR"),
	}}
	require.NoError(t, exec.CommandContext(t.Context(), "ssh", append([]string{"-MNf"}, o.options...)...).Run())
	t.Cleanup(func() {
		assert.NoError(t, exec.Command("ssh", append([]string{"-O", "exit"}, o.options...)...).Run())
		assert.NoError(t, os.RemoveAll(dir))
	})
	return o
}

// run gives line to bash, as hostlink does, also where that is not the login shell.
func (o oracle) run(line string) answer {
	if o.account != "admin" {
		line = `exec sh -c 'exec bash --norc -c "$(echo ` + base64.StdEncoding.EncodeToString([]byte(line)) + ` | base64 -d)"'`
	}
	ctx, cancel := context.WithTimeout(o.t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	ssh := exec.CommandContext(ctx, "ssh", append(o.options, "--", line)...)
	ssh.Stdout, ssh.Stderr = &stdout, &stderr
	_ = ssh.Run() // the status says it all
	return answer{ssh.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (r *testRun) answer(line string) answer {
	result := r.call("host_run", object{"command": line})
	stream := func(name string) string {
		if text, ok := result[name].(string); ok {
			return text
		}
		data, err := base64.StdEncoding.DecodeString(result[name+"_base64"].(string))
		require.NoError(r.tb, err)
		return string(data)
	}
	return answer{int(result["exit_status"].(float64)), stream("stdout"), stream("stderr")}
}

// generatedLine puts sources, filters, redirections and endings together.
// A source complains before it prints, or the complaint would race its filters' output.
func generatedLine(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	pipeline := func() string {
		line := pick("seq 200", `printf 'a b\n\tc'`, "echo \"$USER\"", "ls /etc/passwd /nowhere", "cat", "false", "head -c 3000 /dev/zero",
			"sh -c 'echo err >&2; echo out; exit 2'", "pgrep -x no-such-daemon", "no-such-command") + pick("", "", " 2>&1", " 2>/dev/null")
		for range random.IntN(3) {
			line += " | " + pick("sort -r", "wc -c", "tail -n 2", "tr -d 1", "grep -a 7", "sed 's/^/: /'", "od -c", "tee /dev/null")
		}
		return fmt.Sprintf(pick("%s", "%s", "(%s)", "{ %s; } >&2", `echo "[$(%s | tr -d '\0')]"`, "{ %s & wait $!; }", "! { %s; }"), line)
	}
	line := pick("", "", "set -e; ", "set -o pipefail; ", "trap 'echo left with $?' EXIT; ", "exec 2>&1; ") + pipeline()
	for range random.IntN(3) {
		line += pick("; ", " && ", " || ", "\n") + pipeline()
	}
	return line + pick("", "", "; exit", "; exit 42", "; echo $?")
}

func TestLabCommandsGiveTheAnswerOfSSH(t *testing.T) {
	file, err := os.ReadFile("testdata/everyday.txt")
	require.NoError(t, err)
	for i, account := range []string{"admin", "fishy", "cshy", "zshy", "busy"} {
		for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
			t.Run(fmt.Sprint(account, port), func(t *testing.T) {
				t.Parallel()
				r := newRun(t, setup{link: func(c *targethost.Config) { *c = lab.Config(t, lab.Host{Account: account, Port: port}) }})
				ssh, openSSH := newOracle(t, account, port), newOracle(t, account, lab.OpenSSH)
				// The others' ssh puts their lines in the process list.
				ownDaemon := strings.NewReplacer("such-daemon", fmt.Sprint(port, account))
				for line := range strings.Lines(ownDaemon.Replace(string(file))) {
					line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), `\N`, "\n")
					if line, late := strings.CutPrefix(line, "late: "); late {
						assert.Equal(t, openSSH.run(line), r.answer(line), line)
					} else if line != "" && line[0] != '#' {
						assert.Equal(t, ssh.run(line), r.answer(line), line)
					}
				}
				random := rand.New(rand.NewPCG(uint64(i), uint64(port)))
				for range 80 {
					line := generatedLine(random)
					assert.Equal(t, ssh.run(line), r.answer(line), line)
				}
			})
		}
	}
}

// These are the differences that docs/commands.md promises.
func TestLabWhereCommandsDifferFromSSH(t *testing.T) {
	r := newRun(t, setup{link: func(c *targethost.Config) { *c = lab.Config(t, lab.Host{}) }})
	ssh := newOracle(t, "admin", lab.OpenSSH)
	for _, c := range []struct {
		line          string
		ssh, hostlink answer
	}{
		{"kill -TERM $$", answer{Status: 255}, answer{Status: 143}},
		{"pgrep -f no-such-daemon >/dev/null; echo $?", answer{Stdout: "0\n"}, answer{Stdout: "1\n"}},
		{"(sleep 2; echo late) & echo now", answer{Stdout: "now\nlate\n"}, answer{Stdout: "now\n"}},
		{"exec 2>&-; echo ${a:?}", answer{Status: 127}, answer{Status: 1}},
		{
			"echo 'a",
			answer{Status: 2, Stderr: "bash: -c: line 1: unexpected EOF while looking for matching `''\n"},
			answer{Status: 2, Stderr: "bash: eval: line 1: unexpected EOF while looking for matching `''\n"},
		},
	} {
		assert.Equal(t, c.ssh, ssh.run(c.line), c.line)
		assert.Equal(t, c.hostlink, r.answer(c.line), c.line)
	}
}

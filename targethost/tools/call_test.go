package tools_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestRefusedCallsAreMaskedLoggedAndNotSent(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	before := r.server.Counts().Commands
	for i, refused := range []struct {
		code, tool string
		args       object
	}{
		{"bad_arguments", "host_run", nil},
		{"bad_arguments", "host_run", object{"command": " "}},
		{"bad_arguments", "host_run", object{"command": "true", r.password: 1}},
		{"bad_arguments", "host_run", object{"command": "true", "timeout_seconds": 86401}},
		{"bad_arguments", "host_run", object{"command": "true", "timeout_seconds": -1}},
		{"bad_arguments", "host_output", object{"output_id": "out-1", "stream": "both"}},
		{"bad_arguments", "host_output", object{"output_id": "out-1", "offset": -1}},
		{"bad_arguments", r.password, nil},
		{"not_found", "host_stop", object{"output_id": r.password}},
		{"too_large", "host_run", object{"command": "cat", "stdin": strings.Repeat("x", tools.MaxArguments)}},
		{"unknown_host", "host_run", object{"command": "true", "host": strings.Repeat(r.password, 1000)}},
	} {
		message := r.fails(refused.code, refused.tool, refused.args)
		assert.NotContains(t, message, r.password[:6])
		assert.NotContains(t, message, r.password[len(r.password)-6:])
		assert.Less(t, len(message), 5000)
		logged := append(r.log("server"), r.log("")...)[i]
		assert.Equal(t, []string{refused.code, message}, []string{logged.Error, logged.Message})
	}
	assert.Equal(t, before, r.server.Counts().Commands)
	r.leavesNo(r.password)
}

func TestHostsMaskEachOthersSecrets(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"web", "db"}, link: func(c *targethost.Config) { c.Lazy = true }})
	assert.Equal(t, "[masked:web.password]", r.call("host_run", object{"host": "db", "command": "cat", "stdin": r.password})["stdout"])
	assert.Zero(t, r.servers["web"].Counts().Connections)
	assert.Contains(t, r.fails("bad_arguments", "host_run", object{"command": "true"}), "web, db")
	assert.Equal(t, []int{0, 1, 1}, []int{len(r.log("web")), len(r.log("db")), len(r.log(""))})
	assert.NotContains(t, fmt.Sprintf("%#v %+v", r.Set, r.Set), r.password)
}

type loader func() (targethost.SignIn, error)

func (l loader) Load(context.Context) (targethost.SignIn, error) { return l() }

func TestNothingOfACallIsLoggedUntilTheSecretsLoad(t *testing.T) {
	t.Parallel()
	var ready atomic.Bool
	r := newRun(t, setup{link: func(c *targethost.Config) {
		signIn := c.SignIn
		c.Lazy, c.SignIn = true, loader(func() (targethost.SignIn, error) {
			if !ready.Load() {
				return targethost.SignIn{}, targethost.ErrBadKey.Errorf("not yet")
			}
			return signIn.Load(t.Context())
		})
	}})
	r.fails("bad_key", "host_run", object{"command": "echo " + r.password})
	r.leavesNo(r.password)
	ready.Store(true)
	r.call("host_run", object{"command": "true"})
}

func TestACallIsInTheJournalWhileItRuns(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	assert.Contains(t, r.call("host_run", object{"command": `cat "$J"`, "env": object{"J": filepath.Join(r.dir, "receipts", "journal")}})["stdout"], `cat \"$J\"`)
}

func TestACallThatCannotBeJournalledIsNotSent(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	require.NoError(t, os.Mkdir(filepath.Join(r.dir, "receipts", "journal"), 0o700))
	r.fails("receipt_failed", "host_run", object{"command": "touch ran"})
	assert.NoFileExists(t, filepath.Join(r.server.Dir(), "ran"))
}

func TestConcurrentCallsKeepTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	var callers sync.WaitGroup
	for i := range 40 {
		callers.Go(func() {
			result, err := r.try("host_run", object{"command": fmt.Sprint("printf ", i)})
			if assert.NoError(t, err) {
				assert.Equal(t, fmt.Sprint(i), result["stdout"])
			}
		})
	}
	callers.Wait()
	assert.Len(t, r.log("server"), 40)
}

func TestGate(t *testing.T) {
	t.Parallel()
	var seen []string
	r := newRun(t, setup{hosts: []string{"listed", "other", "shut", "broken"}, config: func(c *tools.Config) {
		c.Observe = func(call receipt.Call) { seen = append(seen, call.Host+" "+call.Network+" "+call.Error) }
		c.Gate = func(_ context.Context, host string) (tools.Decision, error) {
			switch host {
			case "listed":
				return tools.Allowed, nil
			case "other":
				return tools.Unlisted, nil
			case "shut":
				return tools.Allowed, errors.New("ask an operator")
			}
			panic("a bug")
		}
	}})
	for _, host := range []string{"listed", "other", "shut", "broken"} {
		_, err := r.try("host_run", object{"host": host, "command": "touch ran"})
		_, missing := os.Stat(filepath.Join(r.servers[host].Dir(), "ran"))
		assert.Equal(t, err == nil, missing == nil)
	}
	assert.Equal(t, []string{"listed allowed ", "other unlisted ", "shut denied failed", "broken  failed"}, seen)
}

func TestStandIns(t *testing.T) {
	t.Parallel()
	const value = "s3cret-of-the-db"
	r := newRun(t, setup{hosts: []string{"db", "web"}, config: func(c *tools.Config) {
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("pg", value), Hosts: []string{"db"}}}
	}})
	hosts := r.call("host_list", nil)["hosts"].([]any)
	assert.Equal(t, []any{"[secret:pg]"}, hosts[0].(object)["stand_ins"])
	assert.NotContains(t, hosts[1], "stand_ins")

	result := r.call("host_run", object{"host": "db", "command": `{ cat; echo "$P"; } | tee got`, "intent": "use [secret:pg]", "stdin": "a=[secret:pg] ", "env": object{"P": "[secret:pg]"}})
	assert.Equal(t, "a=[masked:pg] [masked:pg]\n", result["stdout"])
	got, err := os.ReadFile(filepath.Join(r.servers["db"].Dir(), "got"))
	require.NoError(t, err)
	assert.Equal(t, "a="+value+" "+value+"\n", string(got))
	assert.Equal(t, "injected", r.log("db")[0].Network)
	assert.Equal(t, []string{"pg"}, r.log("db")[0].StandIns)
	assert.Contains(t, r.fails("bad_arguments", "host_run", object{"host": "db", "command": "psql -p[secret:pg]"}), "env")

	before := r.servers["web"].Counts().Commands
	for i, args := range []object{
		{"command": "cat", "stdin": "[secret:pg]"},
		{"command": "cat", "stdin_base64": "W3NlY3JldDpwZ10="},
		{"command": "env", "env": object{"P": "[secret:pg]"}},
		{"command": "echo [secret:pg]"},
		{"command": "echo " + value},
	} {
		args["host"] = "web"
		r.fails("secret_leak", "host_run", args)
		assert.Equal(t, "leak", r.log("web")[i].Network)
	}
	assert.Equal(t, before, r.servers["web"].Counts().Commands)
	r.leavesNo(value)
}

func TestUnusableStandIns(t *testing.T) {
	t.Parallel()
	good := tools.StandIn{Secret: mask.NewSecret("pg", "long enough")}
	for _, standIns := range [][]tools.StandIn{
		{good, good},
		{{Secret: mask.NewSecret("pg", "short")}},
		{{Secret: mask.NewSecret("server.password", "long enough")}},
	} {
		_, err := tools.NewSet(tools.Config{Dir: t.TempDir(), Receipt: &receipt.Recorder{}, StandIns: standIns})
		require.ErrorIs(t, err, tools.ErrBadArguments)
	}
	for _, form := range []func([]byte) string{func(b []byte) string { return string(b) }, base64.StdEncoding.EncodeToString} {
		r := newRun(t, setup{config: func(c *tools.Config) {
			signIn, err := c.Hosts[0].Link.Secrets(t.Context(), "server")
			require.NoError(t, err)
			value := form([]byte("admin:" + signIn[len(signIn)-1].Reveal()))
			c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("same", value), Hosts: []string{"server"}}}
		}})
		r.fails("secret_leak", "host_run", object{"command": "cat", "stdin": "[secret:same]"})
	}
}

// BenchmarkPath times a call that goes the whole path and sends nothing.
func BenchmarkPath(b *testing.B) {
	r := newRun(b, setup{})
	id := r.call("host_run", object{"command": "seq 10000"})["output_id"]
	args := json.RawMessage(fmt.Sprintf(`{"output_id":%q,"stream":"stderr"}`, id))
	b.ReportAllocs()
	for b.Loop() {
		_, err := r.Call(b.Context(), "host_output", args)
		require.NoError(b, err)
	}
}

func TestAMisspeltStandInIsNotSent(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("pg", "s3cret-of-the-db"), Hosts: []string{"server"}}}
	}})
	assert.Contains(t, r.fails("bad_arguments", "host_run", object{"command": "cat", "stdin": "[secret:pg] [secret:PG]"}), "named PG")
	assert.Equal(t, "[secret:] [secret: x] [masked:pg]", r.call("host_run", object{"command": "cat", "stdin": "[secret:] [secret: x] [secret:pg]"})["stdout"])
}

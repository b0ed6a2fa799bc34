package tools_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// An approver keeps the last diff, and does meanwhile before it answers.
type approver struct {
	denies    bool
	meanwhile func()
	diff      string
}

func (a *approver) Approve(_ context.Context, request approval.Request) (approval.Decision, error) {
	if a.diff = request.Diff; a.meanwhile != nil {
		a.meanwhile()
	}
	return approval.Decision{Allowed: !a.denies, By: "ops"}, nil
}

func newApprovedRun(t *testing.T, server hosttest.Options) (*testRun, *approver) {
	t.Helper()
	a := new(approver)
	return newRun(t, setup{server: server, config: func(c *tools.Config) {
		c.Approval, c.MaskFound = approval.Policy{Ask: approval.AskWrite, Approver: a}, true
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("db", "s3cret-of-the-db"), Hosts: []string{"server"}}}
	}}), a
}

func (r *testRun) contentOf(name string) string {
	r.tb.Helper()
	content, err := os.ReadFile(filepath.Join(r.server.Dir(), name))
	require.NoError(r.tb, err)
	return string(content)
}

func TestAnApproverSeesAMaskedDiff(t *testing.T) {
	t.Parallel()
	r, a := newApprovedRun(t, hosttest.Options{})
	plant(t, r.server.Dir(), "env", "API_TOKEN=kT9vQ2xLm7Rw4zHp\nport=80\n"+r.password+"\n")
	plant(t, r.server.Dir(), "binary", "a\x00b")
	plant(t, r.server.Dir(), "long", strings.Repeat("x\n", 200<<10)+"end\n")
	for _, step := range []struct {
		tool string
		args object
		want string
	}{
		{"host_edit", object{"path": "env", "old": "80", "new": "81\npw=[secret:db]"},
			`^--- env \(\d+ bytes, version \w{16}\)\n\+\+\+ env\n@@ -1,3 \+1,4 @@\n API_TOKEN=\[masked:.*]\n` +
				`-port=80\n\+port=81\n\+pw=\[masked:db]\n \[masked:server.password]\n$`},
		{"host_write", object{"path": "new", "content": "PASSWORD=zR4nW8cJ1yBd6sXf\n"},
			`^--- /dev/null\n\+\+\+ new\n@@ -0,0 \+1 @@\n\+PASSWORD=zR4nW8cJ1yBd6sXf\n$`},
		{"host_write", object{"path": "env", "content": "more\n", "append": true}, `password]\n\+more\n$`},
		{"host_write", object{"path": "binary", "content": "text"}, `\n\\ It is no text, and will have 4 bytes\n$`},
		{"host_edit", object{"path": "long", "old": "end", "new": "END"}, `@@ -204798,4 .*\n( x\n){3}-end\n\+END\n$`},
	} {
		r.call(step.tool, step.args)
		assert.Regexp(t, step.want, a.diff)
	}
	assert.Contains(t, r.contentOf("env"), "port=81\npw=s3cret-of-the-db\n")
}

func TestAnApprovalCoversOnlyTheFileThatWasShown(t *testing.T) {
	t.Parallel()
	for _, server := range []hosttest.Options{{}, {SFTPOnly: true}} {
		r, a := newApprovedRun(t, server)
		for name, call := range map[string]struct {
			tool, old string
			args      object
		}{
			"edit":     {"host_edit", "a\n", object{"old": "a", "new": "b"}},
			"mismatch": {"host_edit", "z\n", object{"old": "a", "new": "b"}},
			"write":    {"host_write", "a\n", object{"content": "b\n"}},
			"append":   {"host_write", "a\n", object{"content": "b\n", "append": true}},
			"create":   {"host_write", "", object{"content": "b\n"}},
		} {
			if call.args["path"] = name; call.old != "" {
				plant(t, r.server.Dir(), name, call.old)
			}
			a.meanwhile = func() { plant(t, r.server.Dir(), name, "a\nother\n") }
			r.fails("file_changed", call.tool, call.args)
			assert.Equal(t, "a\nother\n", r.contentOf(name), name)
		}
	}
}

func TestADeniedEditTellsNothingOfTheFile(t *testing.T) {
	t.Parallel()
	r, a := newApprovedRun(t, hosttest.Options{})
	const secret = "kT9vQ2xLm7Rw4zHp"
	plant(t, r.server.Dir(), "env", "API_TOKEN="+secret+"\nport=80\n")
	a.denies = true
	denial := r.fails("approval_denied", "host_edit", object{"path": "env", "old": "80", "new": "81"})
	for path, code := range map[string]string{"env": "no_match", "missing": "not_found"} {
		assert.Equal(t, denial, r.fails("approval_denied", "host_edit", object{"path": path, "old": "79", "new": ""}))
		assert.Equal(t, `\ The call will fail, with `+code+"\n", a.diff)
	}
	assert.Equal(t, secret+"\n", r.call("host_run", object{"command": "echo " + secret})["stdout"],
		"a guess is not confirmed by being masked")

	read := r.log("server")[0]
	assert.Equal(t, []string{"host_read", "env", "for the approver of host_edit"}, []string{read.Tool, read.Path, read.Detail})
	assert.EqualValues(t, 35, read.BytesOut)

	a.denies = false
	r.fails("no_match", "host_edit", object{"path": "env", "old": "79", "new": ""})
}

func TestARequestDiffersOnceTheFileDoes(t *testing.T) {
	t.Parallel()
	r, a := newApprovedRun(t, hosttest.Options{})
	a.denies = true
	shown := func(last string) string {
		plant(t, r.server.Dir(), "f", "API_TOKEN=kT9vQ2xLm7Rw4zHp\nport=80\n"+strings.Repeat("x\n", 9)+last)
		r.fails("approval_denied", "host_edit", object{"path": "f", "old": "80", "new": "81"})
		return a.diff
	}
	first := shown("a")
	assert.Equal(t, first, shown("a"))
	assert.NotEqual(t, first, shown("b"))
}

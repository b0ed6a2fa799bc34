package tools_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// To cmd.exe, for one, a single quote is a character like any other.
func TestNoLineIsAReadWithoutAPOSIXShell(t *testing.T) {
	shell := filepath.Join(t.TempDir(), "shell")
	require.NoError(t, os.WriteFile(shell, []byte("#!/bin/sh\necho \"$2\" >>heard\nexit 1\n"), 0o700))
	for _, first := range []string{"host_run", "host_read"} {
		r := newRun(t, setup{server: hosttest.Options{Shell: shell}, config: func(c *tools.Config) {
			c.Approval = approval.Policy{Ask: approval.AskWrite}
		}})
		if first == "host_read" {
			r.fails("not_found", "host_read", object{"path": "a & del b"})
		} else {
			r.fails("unsupported", "host_run", object{"command": "echo 'a & del b'"}) // it finds that out
		}
		r.fails("approval_denied", "host_run", object{"command": "echo 'a & del b'"})
		heard, err := os.ReadFile(filepath.Join(r.server.Dir(), "heard"))
		require.NoError(t, err)
		assert.NotContains(t, string(heard), "del b")
	}
}

func TestAnAnswerForReadsCoversNoLineWithoutAPOSIXShell(t *testing.T) {
	t.Parallel()
	var asked approval.Class
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.Hosts[0].Link = otherShell{c.Hosts[0].Link}
		c.Approval = approval.Policy{Ask: approval.AskAll, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = request.Class
				return approval.Decision{}, nil
			})}
	}})
	r.fails("approval_denied", "host_run", object{"command": "echo 'a & del b'"})
	assert.Equal(t, approval.Write, asked)
}

type otherShell struct{ tools.Link }

func (otherShell) HasPOSIXShell(context.Context) (bool, error) { return false, nil }

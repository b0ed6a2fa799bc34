//go:build lab

package mcpserver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func TestLabSudoThroughMCP(t *testing.T) {
	type object = map[string]any
	for name, host := range map[string]lab.Host{"OpenSSH, far": {Far: true}, "Dropbear": {Port: lab.Dropbear}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, err := runner.Start(t.Context(), runner.Config{Answers: intake.Answers{{ID: "box", Link: lab.Config(t, host)}}, Dir: t.TempDir()})
			require.NoError(t, err)
			defer run.Close()
			session := connect(t, stdio(t, mcpserver.New(run.Tools().Definitions(), mcpserver.Options{})), "", nil)
			succeed := func(tool string, args object) object {
				result, failed := call(t, session, tool, args)
				require.False(t, failed, result)
				return result
			}

			assert.Equal(t, []any{object{"id": "box", "sudo": true}}, succeed("host_list", nil)["hosts"])
			assert.Equal(t, object{"exit_status": 0.0, "stdout": "root\n[masked:box.sudo_password]", "stderr": ""},
				succeed("host_run", object{"command": "id -un; cat", "stdin": lab.Env(t, "LAB_PASSWORD"), "sudo": true}))

			job := succeed("host_run", object{"command": "sleep 600 & echo $!; wait", "sudo": true, "background": true})["output_id"]
			child := strings.TrimSpace(succeed("host_output", object{"output_id": job, "wait_seconds": 20})["content"].(string))
			require.Regexp(t, `^\d+$`, child)
			assert.Equal(t, "host_stop", succeed("host_stop", object{"output_id": job})["stopped"])
			assert.Empty(t, succeed("host_run", object{"command": "cat /proc/" + child + "/cmdline"})["stdout"])
			assert.Subset(t, succeed("host_run", object{"command": "sleep 600", "timeout_seconds": 0.5}), object{"timed_out": true})

			require.NoError(t, run.Close())
			left, err := receipt.Verify(run.Dir(), nil)
			require.NoError(t, err)
			assert.Equal(t, 7, left.Hosts[0].Calls)
			assert.Equal(t, lab.Env(t, "LAB_FINGERPRINT"), left.Hosts[0].HostKey.Fingerprint)
		})
	}
}

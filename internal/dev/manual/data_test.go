package manual_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestYAMLAndJSONBlocksAreReadByTheirOwners(t *testing.T) {
	server := serve(t)
	read := map[string]int{}
	for name, page := range pages(t) {
		for _, block := range page.Blocks {
			switch text := block.Text; block.Format() {
			case "intake":
				read["manifest"]++
				assert.Empty(t, manifest.Check([]byte(text)), name)
			case "seq":
				read["call"]++
				var call receipt.Call
				require.NoError(t, json.Unmarshal([]byte(text), &call), name)
				written, err := json.Marshal(call)
				require.NoError(t, err)
				assert.JSONEq(t, text, string(written), name)
			case "host":
				read["settings"]++
				_, err := intake.ParseSettings([]byte(strings.ReplaceAll(text, "SHA256:...", server.Config().HostKeys.Pin)))
				require.NoError(t, err, name)
			}
		}
	}
	assert.Len(t, read, 3, "a kind of block was not found: %v", read)
}

// The tools check a call's arguments and then ask the gate, which here refuses
// all, so that no example is run.
func TestToolCallsAreAccepted(t *testing.T) {
	held := tools.ErrApprovalDenied.Errorf("examples are not run")
	shellIsOpen := false
	run, err := runner.Start(t.Context(), runner.Config{
		Answers: intake.Answers{{ID: "server", Link: serve(t).Config()}},
		Dir:     t.TempDir(),
		Gate: func(context.Context, string) (tools.Decision, error) {
			if shellIsOpen {
				return tools.Denied, held
			}
			return tools.Allowed, nil
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, run.Close()) })
	_, err = run.Tools().Call(t.Context(), "host_shell_open", json.RawMessage(`{}`)) // for the calls that name one
	require.NoError(t, err)
	shellIsOpen = true

	checked, call := 0, regexp.MustCompile("(host_[a-z_]+)\"?,? +(?:'|json.RawMessage\\(`)?(\\{.*\\})")
	for name, text := range manual.Files(t, ".md") {
		for _, match := range call.FindAllStringSubmatch(text, -1) {
			_, err := run.Tools().Call(t.Context(), match[1], json.RawMessage(match[2]))
			require.ErrorIs(t, err, tools.ErrApprovalDenied, "%s: %s", name, match[0])
			checked++
		}
	}
	assert.Greater(t, checked, 5)
}

func serve(t *testing.T) *hosttest.Server {
	t.Helper()
	server := hosttest.Serve(t, hosttest.Options{})
	return server
}

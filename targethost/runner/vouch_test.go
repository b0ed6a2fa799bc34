package runner_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func TestAPersonIsAskedAboutEachUnknownKeyOnTheWay(t *testing.T) {
	server, answer := serve(t, "web", hosttest.Options{})
	jump, _ := serve(t, "", hosttest.Options{Name: "jump.test", JumpTo: []*hosttest.Server{server}})
	list := knownhosts.Verifier{OwnFile: filepath.Join(t.TempDir(), "known_hosts")}
	answer.Link.Jump = new(jump.Config())
	answer.Link.HostKeys, answer.Link.Jump.HostKeys = list, list
	var asked []string
	run := start(t, runner.Config{
		Answers: intake.Answers{answer}, Background: true, AskHostKeys: true,
		Approval: approval.Policy{Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = append(asked, request.Call)
				return approval.Decision{Allowed: len(asked) > 1}, nil
			})},
	})
	require.ErrorIs(t, hostRun(t, run, `{"command":"true"}`), knownhosts.ErrUnknown)
	require.NoError(t, hostRun(t, run, `{"command":"true"}`))
	require.Len(t, asked, 3)
	assert.Contains(t, asked[1], jump.Config().HostKeys.Pin)
	assert.Contains(t, asked[2], server.Config().HostKeys.Pin)
	kept, err := list.Accepted()
	require.NoError(t, err)
	assert.Len(t, kept, 2)
}

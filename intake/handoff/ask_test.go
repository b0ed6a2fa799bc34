package handoff_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func TestALinkAsksOnThePersonsSide(t *testing.T) {
	server := hosttest.Serve(t, hosttest.Options{})
	parent, err := os.MkdirTemp("", "hl") //nolint:usetesting // its paths are too long for a socket
	require.NoError(t, err)
	defer os.RemoveAll(parent)
	dir := filepath.Join(parent, "handoff")
	folder, err := handoff.Write(t.Context(), dir, intake.Answers{{ID: "web", Link: server.Config(), Ask: approval.AskWrite}}, nil)
	require.NoError(t, err)
	defer folder.Close()
	var queue approval.Queue
	folder.Serve(&queue)

	answers, err := handoff.Read(dir)
	require.NoError(t, err)
	answers[0].Link.Policy, answers[0].Link.Dial = server.Config().Policy, server.Config().Dial
	run, err := runner.Start(t.Context(), runner.Config{
		Answers: answers, Dir: t.TempDir(), Approval: approval.Policy{Approver: handoff.Approver(dir)},
	})
	require.NoError(t, err)
	defer run.Close()
	touch := func(ctx context.Context, hear func(context.Context, approval.Pending)) error {
		defer queue.Relay(hear)()
		_, err := run.Tools().Call(ctx, "host_run", []byte(`{"command":"touch made"}`))
		return err
	}

	withdrawn, withdraw := context.WithCancel(t.Context())
	require.ErrorIs(t, touch(withdrawn, func(_ context.Context, pending approval.Pending) {
		waiting, end := queue.WhileWaiting(t.Context(), pending.ID)
		defer end()
		withdraw()
		<-waiting.Done()
	}), approval.ErrDenied)
	assert.NoFileExists(t, filepath.Join(server.Dir(), "made"))

	require.NoError(t, touch(t.Context(), func(_ context.Context, pending approval.Pending) {
		assert.NoError(t, queue.Allow(pending.ID, "me"))
	}))
	assert.FileExists(t, filepath.Join(server.Dir(), "made"))

	require.NoError(t, folder.Close())
	assert.NoDirExists(t, dir)
	require.ErrorIs(t, touch(t.Context(), func(context.Context, approval.Pending) {}), approval.ErrDenied)
}

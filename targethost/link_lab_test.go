//go:build lab

package targethost_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestLabJobsRideOutAnOutageAndCallsDoNot(t *testing.T) {
	link, now := connect(t, lab.Config(t, lab.Host{Far: true})), make(chan struct{})
	const line = "echo ready; until [ -e outage ]; do sleep .1; done; seq 500000; exit 3"
	jobs, outputs := []targethost.Process{}, []*bytes.Buffer{{}, {}}
	for i, command := range []targethost.Command{{Supervised: true}, {SuperviseOn: now}} {
		command.Line, command.Stdout = line, outputs[i]
		job, err := link.Start(t.Context(), command)
		require.NoError(t, err)
		jobs = append(jobs, job)
	}
	close(now)
	call, err := link.Start(t.Context(), targethost.Command{Line: line})
	require.NoError(t, err)
	lab.Cut(t)
	lab.Root(t, "touch ~admin/outage")
	defer lab.Root(t, "rm ~admin/outage")
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err = link.Run(ctx, targethost.Command{Line: "true"})
	require.ErrorIs(t, err, targethost.ErrLinkLost, "a timeout on a dead link cannot claim to have stopped anything")
	require.ErrorIs(t, testkit.ErrorOf(call.Wait()), targethost.ErrLinkLost)
	lab.Mend(t)

	want := run(t, link, targethost.Command{Line: line})
	for i, job := range jobs {
		status, err := job.Wait()
		require.NoError(t, err)
		assert.True(t, want == result{Status: status, Stdout: outputs[i].String()}) //nolint:testifylint // megabytes
	}
}

//go:build lab

package targethost_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestLabLinkSurvivesACut(t *testing.T) {
	link := connect(t, lab.Config(t, lab.Host{Far: true}))
	sleep := sleeper()
	process, lines := start(t.Context(), t, link, targethost.Command{Line: "echo ready; " + sleep, Supervised: true})
	lines()

	lab.Cut(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := link.Run(ctx, targethost.Command{Line: "true"})
	require.ErrorIs(t, err, targethost.ErrLinkLost, "a timeout on a dead link cannot claim to have stopped anything")
	_, err = process.Wait()
	require.ErrorIs(t, err, targethost.ErrLinkLost)

	lab.Mend(t)
	assert.Equal(t, "back\n", run(t, link, targethost.Command{Line: "echo back"}).Stdout)
	assert.Eventually(t, func() bool { return countOnServer(t, sleep) == "0" }, time.Minute, 200*time.Millisecond)
}

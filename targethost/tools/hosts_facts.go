package tools

import (
	"context"
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/facts"
)

// factsLimit keeps a host that is down from holding up the list.
const factsLimit = 15 * time.Second

type factsResult struct {
	Facts string `json:"facts"`
}

func gatherFacts(ctx context.Context, c *Call, _ struct{}) (factsResult, error) {
	ctx, cancel := context.WithTimeout(ctx, factsLimit)
	defer cancel()
	posix, err := c.host.Link.HasPOSIXShell(ctx)
	text := "no POSIX shell"
	if err == nil && posix {
		c.entry.Sudo = true // it is tried
		text, err = facts.Gather(ctx, c.host.Link)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.Unreachable.Errorf("the host gave no answer in %s", factsLimit).Next("Try again later")
	}
	return factsResult{text}, err
}

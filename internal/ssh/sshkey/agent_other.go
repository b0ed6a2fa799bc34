//go:build !windows

package sshkey

import (
	"context"
	"io"
)

// DefaultAgent is where ssh looks for the ssh-agent if SSH_AUTH_SOCK is not set.
const DefaultAgent = ""

func dialAgent(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	return dialSocket(ctx, socket)
}

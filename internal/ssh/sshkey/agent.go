package sshkey

import (
	"context"
	"net"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// AgentSigners returns the keys of the ssh-agent at socket. They can sign until
// ctx ends, which it must.
func AgentSigners(ctx context.Context, socket string) ([]ssh.Signer, error) {
	conn, err := dialAgent(ctx, socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return agent.NewClient(conn).Signers()
}

func dialSocket(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

package undo

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// ErrOtherServer means that no host of the new run is the server, the account and the workdir of a change.
const ErrOtherServer hostlink.Code = "other_server"

// sameServer returns the id under which run has the host was.
func sameServer(ctx context.Context, run *runner.Run, was receipt.Host) (string, error) {
	for _, id := range run.Tools().HostIDs() {
		if link, ok := run.Link(id); ok { // a lazy one has shown no key yet
			if err := link.Connect(ctx); err != nil {
				return "", err
			}
		}
	}
	own, err := receipt.Read(run.Dir())
	if err != nil {
		return "", err
	}
	// Machines that were cloned from one image can share a key.
	at := slices.IndexFunc(own.Hosts, func(host receipt.Host) bool {
		return host.HostKey.Fingerprint == was.HostKey.Fingerprint && host.Account == was.Account &&
			host.Port == was.Port &&
			(strings.EqualFold(host.Server, was.Server) || host.Address != "" && host.Address == was.Address) &&
			path.Clean(host.Workdir) == path.Clean(was.Workdir) && (was.HostKey.Fingerprint != "" || host.ID == was.ID)
	})
	if at >= 0 {
		return own.Hosts[at].ID, nil
	}
	workdir := "no workdir"
	if was.Workdir != "" {
		workdir = "the workdir " + was.Workdir
	}
	return "", ErrOtherServer.
		Errorf("the run changed %s@%s, port %d, with the host key %s and %s; no host here is that one",
			was.Account, was.Server, was.Port, was.HostKey.Fingerprint, workdir).
		Next("Name the server as that run did")
}

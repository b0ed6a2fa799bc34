//go:build unix

package grant_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

func key(n byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
}

func fingerprint(n byte) string { return grant.Fingerprint(key(n).Public().(ed25519.PublicKey)) }

func route() grant.Route { return grant.Route{Project: "shop", Connector: "dc1", Target: "web"} }

func authority() grant.Authority {
	return grant.Authority{
		Route: route(), Number: 2, Policy: 5, Limits: grant.Limits{Seconds: 10, Bytes: 4096},
		Operations: []string{"service.status", "host.processes", "host.load", "service.restart"},
	}
}

func goodGrant() grant.Grant {
	return grant.Grant{
		ID: rand.Text(), Route: route(), Requester: "agent", Catalog: grant.CatalogVersion, Policy: 5, Authority: 2,
		Operation: "service.status", Parameters: grant.Parameters{Service: "nginx"},
		Limits: grant.Limits{Seconds: 5, Bytes: 1024}, Issued: time.Now(),
	}
}

// A server is a gate whose programs are scripts that count their runs.
type server struct {
	grant.Gate
	tb  testing.TB
	dir string
}

func emptyServer(tb testing.TB) server {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	require.NoError(tb, err)
	require.NoError(tb, os.Chmod(dir, 0o700))
	s := server{grant.Gate{TrustFile: filepath.Join(dir, "authority.json"), Owner: os.Getuid(), UsedDir: tb.TempDir(), Path: []string{dir}}, tb, dir}
	s.program("systemctl", `echo "$@"`)
	return s
}

func newServer(tb testing.TB) server {
	tb.Helper()
	s := emptyServer(tb)
	require.NoError(tb, s.Bootstrap(route(), fingerprint(1)))
	require.NoError(tb, s.apply(authority(), 1))
	return s
}

func (s server) apply(a grant.Authority, signer byte) error {
	document, err := a.Sign(key(signer))
	require.NoError(s.tb, err)
	_, err = s.Apply([]byte(document))
	return err
}

func (s server) program(name, script string) {
	script = "#!/bin/sh\necho >>'" + s.dir + "/runs'\n" + script + "\n"
	require.NoError(s.tb, os.WriteFile(filepath.Join(s.dir, name), []byte(script), 0o700))
}

func (s server) runs() int {
	lines, _ := os.ReadFile(filepath.Join(s.dir, "runs"))
	return len(lines)
}

func (s server) sign(g grant.Grant) string {
	document, err := g.Sign(key(1))
	require.NoError(s.tb, err)
	return document
}

func (s server) run(g grant.Grant) (grant.Answer, error) { return s.Run(s.tb.Context(), s.sign(g)) }

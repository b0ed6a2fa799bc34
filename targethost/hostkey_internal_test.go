package targethost

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

func TestThisComputersOwnKeyIsRefusedInAndPastATunnel(t *testing.T) {
	t.Parallel()
	own, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	require.NoError(t, err)
	etc := []string{t.TempDir()}
	private := filepath.Join(etc[0], "ssh_host_ed25519_key")
	vm := Info{Tunnel: TunnelLocalLoopback}
	require.NoError(t, vm.refuseOwnKey(own, etc))

	require.NoError(t, os.WriteFile(private, nil, 0o600))
	require.ErrorContains(t, vm.refuseOwnKey(own, etc), "cannot tell")

	require.NoError(t, os.WriteFile(private+".pub", ssh.MarshalAuthorizedKey(own), 0o600))
	for _, route := range []Info{vm, {Jump: &vm}, {Jump: &Info{Jump: &vm}}} {
		require.ErrorIs(t, route.refuseOwnKey(own, etc), fault.AddressRefused)
	}
	assert.NoError(t, Info{Jump: &Info{}}.refuseOwnKey(own, etc), "the policy has judged that route")
}

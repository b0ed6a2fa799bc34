//go:build unix

package grant_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

// A note is only a name, and has the version of the trust file. A release that
// spelt it otherwise would let a grant run again across the upgrade.
func TestANoteOfVersion1StillBarsItsGrant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock stands at the golden grant's issue
		s := emptyServer(t)
		golden := map[string]string{}
		for _, name := range []string{"trust", "used", "verify"} {
			paths, err := filepath.Glob("testdata/" + name + "-v1.*")
			require.NoError(t, err)
			data, err := os.ReadFile(paths[0])
			require.NoError(t, err)
			golden[name] = string(data)
		}
		require.NoError(t, os.WriteFile(s.TrustFile, []byte(golden["trust"]), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(s.UsedDir, strings.TrimSpace(golden["used"])), nil, 0o600))
		_, err := s.Run(t.Context(), golden["verify"])
		require.ErrorIs(t, err, grant.ErrUsed)
	})
}

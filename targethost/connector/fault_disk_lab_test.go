//go:build lab && linux

package connector

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// The gate's one write is its note, which takes an inode and no block.
func TestLabTheGatesDiskFillsAtEachStep(t *testing.T) {
	lab.Env(t, "LAB") // mounting takes its root
	r := newRig(t)
	disk := gateIn(r.dir).UsedDir
	require.NoError(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=64k,nr_inodes=64"))
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	ballast := filepath.Join(disk, "ballast")
	fill := func(inodes int) trouble {
		return func(pass func()) error {
			require.NoError(t, os.Mkdir(ballast, 0o700))
			require.ErrorIs(t, os.WriteFile(ballast+"/blocks", make([]byte, 128<<10), 0o600), syscall.ENOSPC)
			for n := range inodes {
				_ = os.WriteFile(fmt.Sprint(ballast, "/", n), nil, 0o600) // the last ones fail
			}
			pass()
			return nil
		}
	}
	for _, inodes := range []int{0, 64} {
		for _, at := range []relay.Verb{relay.Work, relay.Grant, relay.Result} {
			t.Log("all blocks and", inodes, "inodes are taken at", at)
			r.at, r.trouble = at, fill(inodes)
			request, runs := r.ask()
			require.NoError(t, os.RemoveAll(ballast))
			if inodes == 0 || at == relay.Result {
				assert.Equal(t, observe.Succeeded, request.State)
				assert.Equal(t, 1, runs)
			} else {
				requireFailed(t, request, observe.ErrControl)
				assert.Zero(t, runs)
			}
			r.requireSpent(request.ID, runs)
			r.requireOneRun()
		}
	}
}

//go:build lab && linux

package proof_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/lab"
)

const (
	diskSize   = 512 << 10
	diskInodes = 64
)

// onSmallDisk returns a trial whose folder is a tmpfs of its own.
func onSmallDisk(t *testing.T) trial {
	t.Helper()
	lab.Env(t, "LAB") // mounting takes its root
	dir := t.TempDir()
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,nr_inodes=%d", diskSize, diskInodes)))
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, 0)) })
	require.NoError(t, os.Mkdir(filepath.Join(dir, "ballast"), 0o700))
	return newTrial(t, dir)
}

// leave takes all of the disk but that many blocks and inodes.
func (tr trial) leave(blocks, inodes int) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(tr.dir, &disk); err != nil {
		tr.t.Error(err) // not Fatal: this runs on the link's goroutine
	}
	// The run may be writing too, so that a little less is left to take.
	_ = os.WriteFile(filepath.Join(tr.dir, "ballast", "0"), make([]byte, max(0, int(disk.Bfree)-blocks)*os.Getpagesize()), 0o600)
	for n := 1; n < int(disk.Ffree)-inodes; n++ {
		_ = os.WriteFile(filepath.Join(tr.dir, "ballast", fmt.Sprint(n)), nil, 0o600)
	}
}

func (tr trial) judgeWithRoom(done []string) {
	require.NoError(tr.t, os.RemoveAll(filepath.Join(tr.dir, "ballast")))
	tr.judge(done)
}

func TestLabTheDiskFillsAtEveryStep(t *testing.T) {
	atEveryStep(t, 20, func(t *testing.T, step int) bool {
		t.Helper()
		tr := onSmallDisk(t)
		done, reached := tr.strike(step, func(net.Conn) { tr.leave(0, diskInodes) })
		tr.judgeWithRoom(done)
		return reached
	})
}

func TestLabTheDiskIsTooSmallByEveryAmount(t *testing.T) {
	together(t, map[string]func(trial, int){
		"blocks": func(tr trial, left int) { tr.leave(left, diskInodes) },
		"inodes": func(tr trial, left int) { tr.leave(diskSize, left) },
	}, func(t *testing.T, squeeze func(trial, int)) {
		t.Helper()
		atEveryStep(t, 5, func(t *testing.T, step int) bool {
			t.Helper()
			tr := onSmallDisk(t)
			squeeze(tr, step-1)
			done, err := errand(t.Context(), tr.dir, tr.server.Config(), "one", "two")
			if err != nil {
				require.ErrorContains(t, err, "no space left")
			}
			tr.judgeWithRoom(done)
			return err != nil
		})
	})
}

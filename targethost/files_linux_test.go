package targethost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestMachinesKeepAnAccessList(t *testing.T) {
	const (
		attribute = "system.posix_acl_access"
		noID      = "\xff\xff\xff\xff"
		// The owner and user 1234 may read and write; the group and others nothing.
		list = "\x02\x00\x00\x00" + "\x01\x00\x06\x00" + noID + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
			"\x04\x00\x00\x00" + noID + "\x10\x00\x06\x00" + noID + "\x20\x00\x00\x00" + noID
	)
	eachMachine(t, func(t *testing.T, machine targethost.Machine, workdir string) {
		t.Helper()
		p, here := place{machine.Files(), t, shellIn(t, workdir)}, t.TempDir()
		p.sh("echo old >file")
		if err := unix.Setxattr(workdir+"/file", attribute, []byte(list), 0); err != nil {
			t.Skipf("this file system has no access lists: %v", err)
		}
		p.write("file", "new", targethost.WriteOptions{})
		shellIn(t, here)("echo newer >file; chmod 660 file")
		_, err := p.Put(t.Context(), here, ".", targethost.CopyOptions{})
		require.NoError(t, err)

		kept := make([]byte, len(list))
		_, err = unix.Getxattr(workdir+"/file", attribute, kept)
		require.NoError(t, err)
		assert.Equal(t, list, string(kept))
		assert.Equal(t, "newer\n", p.sh("cat file"))
	})
}

package directfs

import (
	"os"

	"golang.org/x/sys/unix"
)

func (l local) hasACL(name string) bool {
	f, err := l.open(name, os.O_WRONLY)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = unix.Fgetxattr(int(f.Fd()), "system.posix_acl_access", nil)
	return err == nil
}

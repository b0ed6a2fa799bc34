//go:build !linux

package directfs

// hasACL reports false: these systems show access lists only through libc.
func (local) hasACL(string) bool { return false }

func reserve(file, int64, int64) bool { return false }

func startWriteback(file) {}

package filesys

import (
	"archive/tar"
	"io/fs"
)

// FromUnix converts the st_mode of a Unix stat.
func FromUnix(mode uint32) fs.FileMode {
	return (&tar.Header{Mode: int64(mode)}).FileInfo().Mode()
}

// ToUnix returns the twelve permission bits of mode, as chmod takes them.
func ToUnix(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

// Regular returns nil for a regular file, and otherwise why it is not one.
func Regular(mode fs.FileMode) error {
	switch {
	case mode.IsRegular():
		return nil
	case mode.IsDir():
		return ErrFolder
	default:
		return ErrSpecial
	}
}

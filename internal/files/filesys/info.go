package filesys

import (
	"archive/tar"
	"io/fs"
	"time"
)

// Info describes a file.
type Info struct {
	Name    string
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time
}

// FileInfo returns info as the standard type.
func FileInfo(info Info) fs.FileInfo { return fileInfo{info} }

type fileInfo struct{ info Info }

func (i fileInfo) Name() string       { return i.info.Name }
func (i fileInfo) Size() int64        { return i.info.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.info.Mode }
func (i fileInfo) ModTime() time.Time { return i.info.ModTime }
func (i fileInfo) IsDir() bool        { return i.info.Mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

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

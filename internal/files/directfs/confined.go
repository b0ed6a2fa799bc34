package directfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// A confined is a root for the length of one operation. [os.Root] opens every folder on
// the way for each call, and to write a file takes nine calls. So the folder of the first
// name stays open, as a root of its own.
type confined struct {
	*os.Root
	folder     *os.Root
	folderName string
}

func (c *confined) close() {
	if c.folder != nil {
		_ = c.folder.Close() // it was only read
	}
}

// inFolder returns name as the open folder knows it, if it is that folder or one of its entries.
func (c *confined) inFolder(name string) (_ string, ok bool) {
	dir, base := path.Split(name)
	if c.folder == nil && dir != "" {
		c.folder, _ = c.OpenRoot(dir) // if that fails, so does the call, which says why
		c.folderName = dir
	}
	if name+"/" == c.folderName {
		dir, base = c.folderName, "."
	}
	return base, c.folder != nil && dir == c.folderName && base != ""
}

// nearby makes a call in the open folder. The whole root gets those that fail there,
// since a link may lead out of the one and stay in the other.
func nearby[T any](c *confined, name string, call func(*os.Root, string) (T, error)) (T, error) {
	if base, ok := c.inFolder(name); ok {
		if result, err := call(c.folder, base); err == nil || errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
	}
	return call(c.Root, name)
}

func (c *confined) Stat(name string) (fs.FileInfo, error) { return nearby(c, name, (*os.Root).Stat) }

func (c *confined) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return nearby(c, name, func(root *os.Root, name string) (*os.File, error) { return root.OpenFile(name, flag, perm) })
}

func (c *confined) Lstat(name string) (fs.FileInfo, error) { return nearby(c, name, (*os.Root).Lstat) }

func (c *confined) Chtimes(name string, atime, mtime time.Time) error {
	if base, ok := c.inFolder(name); ok && c.folder.Chtimes(base, atime, mtime) == nil {
		return nil
	}
	return c.Root.Chtimes(name, atime, mtime)
}

func (c *confined) Rename(from, to string) error {
	fromBase, fromOK := c.inFolder(from)
	if toBase, toOK := c.inFolder(to); fromOK && toOK {
		return c.folder.Rename(fromBase, toBase)
	}
	return c.Root.Rename(from, to)
}

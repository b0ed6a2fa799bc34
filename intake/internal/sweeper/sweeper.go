// Package sweeper removes a file of secrets however the process that wrote it ends.
package sweeper

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Watch returns the function that removes the named files in dir, and then dir if
// nothing else is in it. Except on Windows, the same happens if this process
// ends without calling it. The files need not exist yet. Call remove once.
func Watch(dir string, names ...string) (remove func() error, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	dismiss, err := outlive(dir, paths)
	if err != nil {
		return nil, err
	}
	return func() (err error) {
		for _, path := range paths {
			if failed := os.Remove(path); !errors.Is(failed, fs.ErrNotExist) {
				err = errors.Join(err, failed)
			}
		}
		_ = os.Remove(dir) // what others have put there is theirs
		dismiss()
		return err
	}, nil
}

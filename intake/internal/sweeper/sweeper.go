// Package sweeper removes a file of secrets however the process that wrote it ends.
package sweeper

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Watch returns the function that removes the file name in dir, and then dir if
// nothing else is in it. Except on Windows, the same happens if this process
// ends without calling it. The file need not exist yet. Call remove once.
func Watch(dir, name string) (remove func() error, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name)
	dismiss, err := outlive(path, dir)
	if err != nil {
		return nil, err
	}
	return func() error {
		err := os.Remove(path)
		_ = os.Remove(dir) // what others have put there is theirs
		dismiss()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}, nil
}

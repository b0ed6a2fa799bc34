package localfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

// ReplaceIn puts all of content at a slash-separated name inside root, and makes
// its folders. After a failure, the name holds what it did before.
func ReplaceIn(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	unfinished := path.Join(path.Dir(name), staging.Name(""))
	file, err := root.OpenFile(unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Chmod(mode.Perm())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(unfinished, name)
	}
	if err != nil {
		_ = root.Remove(unfinished) // the first failure is the one to report
	}
	return err
}

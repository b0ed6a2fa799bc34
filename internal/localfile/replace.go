package localfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// Replace puts data at path, readable by its owner alone. After a failure or a
// crash, path holds the old content or the new.
func Replace(path string, data []byte) error { return replace(path, data, false) }

// SaveJSON is [Replace] for a value on one line, and makes the folder if need be.
func SaveJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	return Replace(path, append(data, '\n'))
}

// ReplacePublic is [Replace] for a file that every user may read, from the moment
// that it has its name.
func ReplacePublic(path string, data []byte) error { return replace(path, data, true) }

func replace(path string, data []byte, public bool) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if _, err = temp.Write(data); err == nil && public {
		err = temp.Chmod(0o644)
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // the first failure is the one to report
	}
	return err
}

package tools

import (
	"errors"
	"io"
)

// shellFiles are a shell's files in the receipt. What is written to them must be
// masked already.
type shellFiles struct {
	number     int
	transcript io.WriteCloser
	recording  io.WriteCloser // nil if the run records calls alone
}

func newShellFiles(c *Call) (files shellFiles, err error) {
	recorder := c.set.config.Receipt
	if files.transcript, files.number, err = recorder.Transcript(c.host.ID); err != nil || !c.set.keepsChanges() {
		return files, err
	}
	if files.recording, err = recorder.Recording(c.host.ID, files.number); err != nil {
		return shellFiles{}, errors.Join(err, files.Close())
	}
	return files, nil
}

func (f shellFiles) Close() error {
	if f.recording == nil {
		return f.transcript.Close()
	}
	return errors.Join(f.transcript.Close(), f.recording.Close())
}
